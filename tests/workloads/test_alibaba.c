/*
 * Packs the pods of Alibaba's 2023 GPU trace as its authors do (Weng et al., USENIX ATC 2023): add
 * random copies until they ask for 130% of the GPUs, shuffle, offer each once, and let none end.
 */
#include "bench/random.h"
#include "support/testing.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define NODES 1213
#define PODS 8152
#define MAX_OFFERS (2 * PODS)
#define MAX_MODELS 8
#define LINE_SIZE 256
#define SEEDS 10

/* The test's own books, which share nothing with the scheduler's. */
struct node {
    int64_t millicores, memory_bytes, milligpus; /* Free. */
    int64_t gpus, gpu_used[LSCHED_MAX_GPUS];
    char model[LINE_SIZE];
};

struct pod {
    int64_t millicores, memory_bytes, gpus, milligpus_each;
    char spec[LINE_SIZE];
    const char *models[MAX_MODELS];
    size_t model_count;
};

struct packing {
    lsched *s;
    enum lsched_placement placement;
    bool scanning; /* Whether each choice is checked against a scan, which is slow. */
    struct node nodes[NODES];
    struct pod pods[PODS];
    const struct pod *offers[MAX_OFFERS];
    uint32_t offer_count, placed_by_model;
    int64_t milligpus, milligpus_placed;
};

static FILE *open_table(const char *name)
{
    char path[4096], header[LINE_SIZE];
    snprintf(path, sizeof path, "%s/alibaba/%s", getenv("LSCHED_WORKLOADS"), name);
    FILE *file = fopen(path, "r");
    if (file == NULL || fgets(header, sizeof header, file) == NULL)
        fail_msg("cannot read %s", path);
    return file;
}

/* A row is a name, `count` numbers, and a text that may be empty. */
static void read_row(FILE *file, int64_t *numbers, size_t count, char *text)
{
    char line[LINE_SIZE];
    assert_non_null(fgets(line, sizeof line, file));
    char *comma = line + strcspn(line, ",");
    for (size_t i = 0; i < count; i++) {
        numbers[i] = strtoll(comma + 1, &comma, 10);
        assert_int_equal(*comma, ',');
    }
    snprintf(text, LINE_SIZE, "%.*s", (int)strcspn(comma + 1, ",\r\n"), comma + 1);
}

static void close_table(FILE *file)
{
    assert_int_equal(fgetc(file), EOF);
    fclose(file);
}

static void add_nodes(struct packing *p)
{
    FILE *file = open_table("openb_node_list_gpu_node.csv");
    for (size_t i = 0; i < NODES; i++) {
        struct node *node = &p->nodes[i];
        int64_t row[3];
        read_row(file, row, 3, node->model);
        node->millicores = row[0];
        node->memory_bytes = row[1] * LSCHED_MIB;
        node->gpus = row[2];
        node->milligpus = node->gpus * LSCHED_GPU;
        p->milligpus += node->milligpus;

        const char *label = node->model;
        lsched_worker_spec spec = {
            .size = sizeof spec, .id = i + 1, .labels = &label, .label_count = 1};
        spec.total.millicores = node->millicores;
        spec.total.memory_bytes = node->memory_bytes;
        spec.total.milligpus = node->milligpus;
        assert_ok(lsched_worker_add(p->s, &spec));
    }
    close_table(file);
}

static void read_pods(struct packing *p, const char *name)
{
    FILE *file = open_table(name);
    for (struct pod *pod = p->pods; pod < p->pods + PODS; pod++) {
        int64_t row[4];
        read_row(file, row, 4, pod->spec);
        pod->millicores = row[0];
        pod->memory_bytes = row[1] * LSCHED_MIB;
        pod->gpus = row[2];
        pod->milligpus_each = row[3];
        for (char *model = strtok(pod->spec, "|"); model != NULL; model = strtok(NULL, "|")) {
            assert_true(pod->model_count < MAX_MODELS);
            pod->models[pod->model_count++] = model;
        }
    }
    close_table(file);
}

static void draw_offers(struct packing *p, uint64_t random)
{
    for (int64_t asked = 0; asked * 100 < p->milligpus * 130; p->offer_count++) {
        assert_true(p->offer_count < MAX_OFFERS);
        uint32_t count = p->offer_count;
        const struct pod *pod = &p->pods[count < PODS ? count : random_below(&random, PODS)];
        asked += pod->gpus * pod->milligpus_each;

        uint32_t place = random_below(&random, count + 1);
        p->offers[count] = p->offers[place];
        p->offers[place] = pod;
    }
}

static bool model_will_do(const struct pod *pod, const struct node *node)
{
    for (size_t i = 0; i < pod->model_count; i++)
        if (strcmp(pod->models[i], node->model) == 0)
            return true;
    return pod->model_count == 0;
}

static bool fits(const struct pod *pod, const struct node *node)
{
    if (pod->millicores > node->millicores || pod->memory_bytes > node->memory_bytes)
        return false;
    int64_t devices = 0;
    for (int64_t device = 0; device < node->gpus; device++)
        devices += node->gpu_used[device] + pod->milligpus_each <= LSCHED_GPU;
    return devices >= pod->gpus && model_will_do(pod, node);
}

static bool is_fuller(const struct node *a, const struct node *b)
{
    return a->milligpus != b->milligpus ? a->milligpus < b->milligpus
                                        : a->millicores < b->millicores;
}

/* The worker that `pack` should choose, or 0. The fill cannot tell: other rules reach it too. */
static uint64_t scan_for_worker(const struct packing *p, const struct pod *pod)
{
    const struct node *best = NULL;
    for (const struct node *node = p->nodes; node < p->nodes + NODES; node++)
        if ((best == NULL || is_fuller(node, best)) && fits(pod, node))
            best = node;
    return best != NULL ? (uint64_t)(best - p->nodes) + 1 : 0;
}

static void check_placement(struct packing *p, const struct pod *pod, const lsched_assignment *made)
{
    struct node *node = &p->nodes[made->worker - 1];
    assert_true(model_will_do(pod, node));
    node->millicores -= pod->millicores;
    node->memory_bytes -= pod->memory_bytes;
    assert_true(node->millicores >= 0 && node->memory_bytes >= 0);

    int64_t devices = 0;
    for (int device = 0; device < LSCHED_MAX_GPUS; device++) {
        if (made->gpu_devices >> device & 1) {
            devices++;
            node->gpu_used[device] += pod->milligpus_each;
            assert_true(device < node->gpus && node->gpu_used[device] <= LSCHED_GPU);
        }
    }
    assert_int_equal(devices, pod->gpus);
    node->milligpus -= devices * pod->milligpus_each;
    p->milligpus_placed += devices * pod->milligpus_each;
    p->placed_by_model += pod->model_count > 0;
}

static void offer(struct packing *p, uint64_t id, const struct pod *pod)
{
    lsched_task_spec spec = {.size = sizeof spec,
                             .id = id,
                             .any_labels = pod->models,
                             .any_label_count = pod->model_count};
    spec.request.millicores = pod->millicores;
    spec.request.memory_bytes = pod->memory_bytes;
    spec.request.milligpus = pod->gpus * pod->milligpus_each;
    spec.request.stated = LSCHED_STATED_CORES;
    assert_ok(lsched_task_submit(p->s, &spec));

    lsched_assignment made = {.size = sizeof made};
    lsched_status status = lsched_next(p->s, &made);
    if (p->scanning && p->placement == LSCHED_PLACEMENT_PACK)
        assert_int_equal(status == LSCHED_OK ? made.worker : 0, scan_for_worker(p, pod));
    else if (p->scanning)
        assert_int_equal(status == LSCHED_OK, scan_for_worker(p, pod) != 0);
    if (status == LSCHED_NONE) {
        assert_ok(lsched_task_cancel(p->s, id));
        return;
    }
    assert_ok(status);
    assert_int_equal(made.task, id);
    check_placement(p, pod, &made);
}

/* Returns the mean percentage of the GPUs that is filled. */
static double pack(const char *pod_list, enum lsched_placement placement, uint32_t *placed_by_model)
{
    static struct packing p;
    double sum = 0;
    *placed_by_model = 0;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        memset(&p, 0, sizeof p);
        p.scanning = seed == 1;
        p.placement = placement;
        lsched_options options = {.size = sizeof options, .placement = placement};
        assert_ok(lsched_create(&options, &p.s, NULL));
        add_nodes(&p);
        read_pods(&p, pod_list);
        draw_offers(&p, seed);
        for (uint32_t i = 0; i < p.offer_count; i++)
            offer(&p, i + 1, p.offers[i]);
        assert_ok(lsched_audit(p.s));
        lsched_destroy(p.s);

        double filled = 100.0 * (double)p.milligpus_placed / (double)p.milligpus;
        print_message("%s, seed %u: %.2f%%\n", pod_list, seed, filled);
        sum += filled;
        *placed_by_model += p.placed_by_model;
    }
    print_message("%s, mean of %d seeds: %.2f%%\n", pod_list, SEEDS, sum / SEEDS);
    return sum / SEEDS;
}

static void pack_fills_the_gpus_and_overfills_no_device(void **state)
{
    (void)state;
    uint32_t placed_by_model;
    assert_true(pack("openb_pod_list_default.csv", LSCHED_PLACEMENT_PACK, &placed_by_model) >=
                93.5);
}

static void no_pod_gets_a_wrong_model(void **state)
{
    (void)state;
    uint32_t placed_by_model;
    pack("openb_pod_list_gpuspec33.csv", LSCHED_PLACEMENT_PACK, &placed_by_model);
    assert_true(placed_by_model > 1000 * SEEDS);
}

/* The best that the trace's authors published is 95.39% and 94.55%. */
static void gpu_pack_fills_more(void **state)
{
    (void)state;
    uint32_t placed_by_model;
    assert_true(pack("openb_pod_list_default.csv", LSCHED_PLACEMENT_GPU_PACK, &placed_by_model) >=
                95.8);
    assert_true(pack("openb_pod_list_gpuspec33.csv", LSCHED_PLACEMENT_GPU_PACK, &placed_by_model) >=
                95.7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pack_fills_the_gpus_and_overfills_no_device),
        cmocka_unit_test(no_pod_gets_a_wrong_model),
        cmocka_unit_test(gpu_pack_fills_more),
    };
    const char *workloads = getenv("LSCHED_WORKLOADS");
    if (workloads == NULL || *workloads == '\0') {
        puts("skipped: LSCHED_WORKLOADS does not name a folder of real workloads");
        return 77;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
