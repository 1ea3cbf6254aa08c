"""Runs that are slow because they waste cores or work."""

from __future__ import annotations

from causes.case import CORES, PYTHON, Stage, shell, slow


@slow("oversubscribed", names="threads were ready")
def far_too_many_jobs(stage: Stage) -> list[str]:
    stage.project([10] * 20 * CORES)
    return ["make", "-s", "-j"]


@slow("lock-queue", names="counter")
def threads_share_one_lock(stage: Stage) -> list[str]:
    source = """
        #include <pthread.h>
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        volatile long total;
        void *work(void *unused) {
            for (int round = 0; round < 400; round++) {
                pthread_mutex_lock(&lock);
                for (int i = 0; i < 1000000; i++) total++;
                pthread_mutex_unlock(&lock);
            }
            return unused;
        }
        int main(void) {
            pthread_t threads[4];
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }
    """
    stage.prepare(f"cc -pthread -o counter {stage.write('counter.c', source)}")
    return ["./counter"]


@slow("contended", names="other programs")
def busy_neighbours(stage: Stage) -> list[str]:
    data = stage.words("data.txt", 10)
    for _ in range(2 * CORES):
        stage.beside(*shell("while :; do :; done"))
    return [PYTHON, "-m", "gzip", "--best", data]


@slow("tiny-processes", names="basename")
def a_process_for_each_item(stage: Stage) -> list[str]:
    return shell("for i in $(seq 3000); do basename /data/$i; done")


@slow("repeated", names=r"unit0\.c.*8 times")
def the_same_compile_again(stage: Stage) -> list[str]:
    stage.project([25])
    return shell("for target in a b c d e f g h; do cc -O2 -c unit0.c; cp unit0.o $target; done")


@slow("tiny-io", names="dd.* 1 B")
def one_byte_at_a_time(stage: Stage) -> list[str]:
    return ["dd", "if=/dev/zero", "of=zeros", "bs=1", "count=2000000"]


@slow("page-faults", names=r"buffers\.py")
def fresh_memory_each_round(stage: Stage) -> list[str]:
    script = "for _ in range(60):\n    b'x' * 64 * 2**20"
    return [PYTHON, stage.write("buffers.py", script)]
