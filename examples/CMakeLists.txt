# Examples see the public headers alone. They link statically, so that they run from anywhere.
