"""The samples that submit jobs."""

import os
import unittest

import samples


class OnSlurm(unittest.TestCase):
    @unittest.skipUnless("LSCHED_CLUSTER" in os.environ, "run it under tests/slurm/with-cluster")
    def test_every_sample_works(self):
        samples.assert_all_work([each for each in samples.SAMPLES if each.needs_cluster])
