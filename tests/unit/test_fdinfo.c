#include "support.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "record/gpu/drm/fdinfo.h"

static struct fdinfo parsed(const char *text)
{
    struct fdinfo info;

    assert_true(fdinfo_parse(text, &info));
    return info;
}

static double percent_between(const char *first, const char *second, int64_t elapsed_ns)
{
    struct fdinfo before = parsed(first), now = parsed(second);
    struct fdinfo_load load;

    fdinfo_measure(&before, &now, elapsed_ns, &load);
    return fdinfo_load_percent(&load);
}

static void only_a_driver_line_makes_a_client(void **state UNUSED)
{
    struct fdinfo info;

    assert_false(fdinfo_parse("pos:\t0\nsize:\t4096\nexp_name:\tdrm\n", &info));
    info = parsed("drm-client-id: \t12\ndrm-pdev:\t0000:03:00.0\ndrm-driver:\ti915");
    assert_int_equal(info.client_id, 12);
    assert_string_equal(info.bus, "0000:03:00.0");
    assert_false(known(info.device_bytes));
}

static void memory_under_several_keys_counts_once(void **state UNUSED)
{
    struct fdinfo info = parsed("drm-driver:\tamdgpu\ndrm-total-vram:\t9 MiB\n"
                                "drm-memory-vram:\t5120 KiB\ndrm-resident-vram:\t5 MiB\n"
                                "drm-resident-gtt:\t4097\ndrm-resident-cpu:\t1 KiB\n"
                                "drm-shared-vram:\t1 MiB\n");

    assert_int_equal(info.device_bytes, 5 * MIB);
    assert_int_equal(info.host_bytes, 4097 + KIB);
    assert_int_equal(parsed("drm-driver: amdgpu\ndrm-memory-vram: 3 KiB").device_bytes, 3 * KIB);
    assert_int_equal(parsed("drm-driver: i915\ndrm-total-local0: 2 MiB").device_bytes, 2 * MIB);
    assert_false(known(parsed("drm-driver: xe\ndrm-total-cycles-rcs: 77").host_bytes));
}

static void load_is_that_of_the_busiest_engine_group(void **state UNUSED)
{
    assert_near(percent_between("drm-driver: i915\ndrm-engine-render: 100 ns\n"
                                "drm-engine-video: 0 ns\ndrm-engine-capacity-video: 2",
                                "drm-driver: i915\ndrm-engine-render: 400 ns\n"
                                "drm-engine-capacity-video: 2\ndrm-engine-video: 900 ns",
                                1000),
                45, 1e-9);
    assert_near(percent_between("drm-driver: xe\ndrm-cycles-ccs: 10\ndrm-total-cycles-ccs: 1000",
                                "drm-driver: xe\ndrm-cycles-ccs: 410\ndrm-total-cycles-ccs: 1500\n"
                                "drm-engine-capacity-ccs: 4",
                                1),
                20, 1e-9);
    assert_near(
        percent_between("drm-driver: amdgpu", "drm-driver: amdgpu\ndrm-engine-gfx: 70 ns", 100), 70,
        1e-9);
    assert_true(isnan(percent_between("drm-driver: v3d", "drm-driver: v3d", 100)));
}

static void a_counter_that_dips_counts_no_work_twice(void **state UNUSED)
{
    struct fdinfo before = parsed("drm-driver: i915\ndrm-engine-render: 0 ns");
    int64_t truth_ns = 0, highest_ns = 0;
    uint64_t seed = 30;
    double counted_ns = 0;

    for (int i = 0; i < 1000; i++) {
        struct fdinfo_load load;
        char text[96];

        truth_ns += (int64_t)random_below(&seed, 500);
        int64_t dip_ns = (int64_t)random_below(&seed, 400), shown_ns = MAX(truth_ns - dip_ns, 0);
        highest_ns = MAX(highest_ns, shown_ns);
        snprintf(text, sizeof(text), "drm-driver: i915\ndrm-engine-render: %" PRId64, shown_ns);
        struct fdinfo now = parsed(text);
        fdinfo_measure(&before, &now, 1000, &load);
        counted_ns += fdinfo_load_percent(&load) * 10;
        before = now;
    }
    assert_near(counted_ns, highest_ns, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_driver_line_makes_a_client),
        cmocka_unit_test(memory_under_several_keys_counts_once),
        cmocka_unit_test(load_is_that_of_the_busiest_engine_group),
        cmocka_unit_test(a_counter_that_dips_counts_no_work_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
