// A trace of two training steps, in which the GPU is busy a fifth of the time.

import assert from "node:assert/strict";

import { training, trainingRanks } from "./inputs.js";
import { chart, eventually, hasSpan, inkShare, pageTest, shows } from "./support.js";

pageTest("a chart of brief kernels looks as busy as the GPU was", training, (page) =>
  eventually(async () => {
    const share = await inkShare(page, chart("Kernel running"));
    assert.ok(share > 0.15 && share < 0.25, `${share} of the chart is filled`);
  }),
);

pageTest("a step has its own kernels, and a kernel its launches", training, async (page) => {
  const rows = "[aria-label='Top kernels'] tbody";
  await page.fill("#search", "ProfilerStep#1");
  await page.keyboard.press("Enter");
  await shows(
    page,
    "#details",
    /^ProfilerStep#1 .* Top kernels 2.00 ms relu 1.50 ms 75.0% gemm 500 µs/,
  );
  await page.getByLabel("Top kernels").scrollIntoViewIfNeeded();
  await shows(page, rows, /relu 1.50 ms 750 .*gemm 500 µs 250$/);

  await page.locator(rows).getByText("gemm").click();
  await hasSpan(page, "range", [0.01, 0.02]);
  await shows(page, "#details", /^gemm .* 250 launches 500 µs/);
  await shows(page, "#match-count", /^250 matches, and 1,000 outside/);
});

pageTest("a rank's step has its own figures and kernels", trainingRanks, async (page) => {
  const steps = page.getByLabel("Steps", { exact: true });
  await steps.scrollIntoViewIfNeeded();
  await shows(
    page,
    "[aria-label=Steps] tbody",
    /^rank 0 · ProfilerStep#0 0 s 10.0 ms 2.00 ms .*? 8.00 ms rank 1 /,
  );
  await steps.getByText("rank 1 · ProfilerStep#1").click();
  await shows(
    page,
    "#details",
    /^ProfilerStep#1 .* Ran on rank 1 .* Top kernels 4.00 ms relu 3.00 ms/,
  );

  await page.locator("#details").getByText("relu").click();
  await page.locator("#details").getByText(/^at /).first().click();
  await shows(page, "#details", /^relu .* Launched by aten::relu Ran on rank 1 GPU 0 stream 7/);
});
