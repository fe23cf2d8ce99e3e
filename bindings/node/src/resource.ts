import { setTimeout } from "node:timers/promises";

import { C } from "./abi";
import { check, invalid } from "./errors";
import { written } from "./marshal";
import { native, raw } from "./native";

/** Only the package may call a constructor, since it takes over a handle. */
const key = Symbol();

interface Kind<T> {
  readonly prototype: T;
  readonly kind: number;
}

/** `bytes` is how much memory a collection of the object may free. */
export function adopt<T>(type: Kind<T>, handle: number | bigint, bytes = 0): T {
  return Reflect.construct(type as never, [key, Number(handle), bytes]) as T;
}

export function make<T>(type: Kind<T>, call: (out: BigUint64Array) => number): T {
  return adopt(type, written(call));
}

/** The handle of an argument. Read it last: making another object may free an unused one. */
export function handleOf(what: string, resource: Resource): number {
  if (!(resource instanceof Resource)) throw new TypeError(`${what} is not tensorbuf's`);
  const handle = resource.handle;
  if (handle === 0) throw invalid(`${what} is closed`);
  return handle;
}

/** Lends `use` handles of its own, so that it may start after the resources were closed. */
export async function holding<T>(
  resources: Resource[],
  use: (handles: number[]) => Promise<T>,
): Promise<T> {
  const held: Held[] = [];
  try {
    for (const each of resources) {
      held.push(make(Held, (out) => raw.Retain(handleOf("an argument", each), out)));
    }
    for (const { handle } of held) {
      // A wait on Node's pool would keep its few threads from other work, and the process alive.
      if (raw.HandleKind(handle) === C.KIND_TENSOR) await untilReady(() => handle, C.ACCESS_READ);
    }
    return await use(held.map((each) => each.handle));
  } finally {
    for (const each of held) each.close();
  }
}

export async function untilReady(
  tensor: () => number,
  access: number,
  signal?: AbortSignal,
): Promise<void> {
  for (let pause = 1; ; pause = Math.min(2 * pause, 16)) {
    const status = raw.TensorWaitForAccess(tensor(), access, 0);
    if (status !== C.STATUS_TIMED_OUT) return check(status);
    signal?.throwIfAborted();
    await setTimeout(pause);
  }
}

const text = Buffer.alloc(C.MESSAGE_CAPACITY);

export function describe(handle: number | bigint): string | undefined {
  const length = raw.Describe(handle, text, text.length);
  return length < 0 ? undefined : text.toString("utf8", 0, text.indexOf(0));
}

/** One owner's reference to a native object, which lives until its last owner lets go. */
export abstract class Resource implements Disposable {
  #handle: number;

  protected constructor(given: symbol, handle: number, bytes: number) {
    if (given !== key) throw new TypeError("this class has no public constructor");
    this.#handle = handle;
    native.own(this, handle, bytes);
  }

  /** Shares the object behind the handle of a worker, a plugin or another language. */
  static retain<T>(this: Kind<T>, handle: number): T {
    if (raw.HandleKind(handle) !== this.kind) {
      throw invalid("the handle is not live, or is of another kind");
    }
    return make(this, (out) => raw.Retain(handle, out));
  }

  /** Takes over a handle that is the caller's to release. After an error it still is. */
  static unsafeAdopt<T>(this: Kind<T>, handle: number): T {
    const made = Resource.retain.call(this, handle) as T;
    raw.Release(handle);
    return made;
  }

  /** Lends the handle, which is 0 once this is closed. */
  get handle(): number {
    return this.#handle;
  }

  get closed(): boolean {
    return this.#handle === 0;
  }

  /** Gives the handle to somebody who will release it, and leaves this closed. */
  detach(): number {
    const handle = this.#handle;
    this.#handle = 0;
    native.disown(this);
    return handle;
  }

  /** Lets go. Closing again does nothing. */
  close(): void {
    check(raw.Release(this.detach()));
  }

  [Symbol.dispose](): void {
    this.close();
  }

  toString(): string {
    return describe(this.#handle) ?? "closed";
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `<${this.toString()}>`;
  }
}

/** An object, so that the handle is released even if its worker is ended. */
class Held extends Resource {
  static readonly kind = 0;
}
