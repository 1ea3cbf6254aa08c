"""External profilers beside the plain POSIX recorder, which is how macOS would run them."""

from harness import run, summary
from profiles import top
from test_profile_drivers import (  # noqa: F401 - pytest collects these here, for this build
    COMMAND,
    SAMPLE,
    stand_in,
    test_a_profiler_does_not_outlive_a_killed_recorder,
    test_iprofiler_output_is_kept_and_named,
    test_xctrace,
)


def test_sample_is_the_default(stand_in):  # noqa: F811 - the fixture
    stand_in("sample", SAMPLE)
    done = run("record", "--profile", "--profile-rate=500", "--", *COMMAND, status=7)
    assert "profiling with sample at 500 Hz" in done.stderr
    assert top(summary("sh.runchart"))["heavy"] == 75
