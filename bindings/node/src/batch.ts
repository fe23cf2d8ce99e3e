import { C } from "./abi";
import { check, invalid } from "./errors";
import { type DType, dtypeNumber, written } from "./marshal";
import { raw } from "./native";
import { castFlags, type CastOptions } from "./options";
import { handleOf } from "./resource";
import { allocated, asTensors, type Tensor, type TensorLike } from "./tensor";

export interface JoinOptions extends CastOptions {
  axis?: number;
  /** One element, which follows a tensor that is shorter than the longest along another axis. */
  padding?: TensorLike;
  /** Of a new result. By default it is the tensors' type, or float32 if they are quantized. */
  dtype?: DType;
  /** Where to write the result, which is then returned. With padding, it may be longer. */
  out?: Tensor;
}

/** The tensors, one after another along an axis that they have. */
export function concatenate(tensors: Iterable<TensorLike>, options: JoinOptions = {}): Tensor {
  return join([...tensors], options, castFlags(options));
}

/** The tensors, one after another along a new axis. */
export function stack(tensors: Iterable<TensorLike>, options: JoinOptions = {}): Tensor {
  return join([...tensors], options, castFlags(options) | C.CONCATENATE_STACK);
}

function join(parts: TensorLike[], options: JoinOptions, flags: number): Tensor {
  const { axis = 0, padding, dtype, out: target } = options;
  if (target && dtype) throw invalid("give dtype or out, not both");
  return asTensors(
    padding === undefined ? parts : [...parts, padding],
    (tensors) => {
      const list = BigUint64Array.from(tensors, (each) => BigInt(handleOf("a tensor", each)));
      const [count, filler] = [parts.length, list[parts.length] ?? 0];
      if (target) {
        check(raw.ConcatenateInto(handleOf("out", target), list, count, axis, filler, flags));
        return target;
      }
      const type = dtypeNumber(dtype);
      return allocated(
        written((out) => raw.Concatenate(list, count, axis, filler, type, flags, out)),
      );
    },
    Boolean(target ?? dtype),
  );
}
