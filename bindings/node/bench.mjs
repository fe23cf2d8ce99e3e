// A getter against the bare call, and forgotten tensors.
import { hrtime } from "node:process";

import { memoryStats, Tensor } from "tensorbuf";
import { raw } from "tensorbuf/unsafe";

const tensor = Tensor.zeros("float32", [768]);
const { handle } = tensor;
const CALLS = 20000;
const loops = [
  () => {
    for (let call = 0; call < CALLS; call++) void tensor.size;
  },
  () => {
    for (let call = 0; call < CALLS; call++) raw.TensorElementCount(handle);
  },
];
// Rounds alternate, so that noise falls on both alike.
const times = [[], []];
for (let round = 0; round < 202; round++) {
  const start = hrtime.bigint();
  loops[round % 2]();
  times[round % 2].push(Number(hrtime.bigint() - start) / CALLS);
}
const [ours, bare] = times.map((list) => list.sort((a, b) => a - b)[50]);
console.log(
  `Node: a getter, against the bare call: ${ours.toFixed(1)} ns against ${bare.toFixed(1)},`,
  `${(ours / bare).toFixed(2)} times as long`,
);

for (let round = 0; round < 10000; round++) Tensor.zeros("uint8", [16 << 20]);
const peak = Math.round(memoryStats().peakAllocatedBytes / 2 ** 20);
console.log(`Node: 10,000 forgotten tensors of 16 MiB: at most ${peak} MiB at once`);
