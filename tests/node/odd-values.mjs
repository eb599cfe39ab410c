import assert from 'node:assert/strict';

/** One of every kind of JavaScript value, and the edges of each. */
export function oddValues() {
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const hostile = new Proxy({}, new Proxy({}, { get: () => () => assert.fail('a trap ran') }));
  const detached = Buffer.from(new ArrayBuffer(8));
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  const cycle = [];
  cycle.push(cycle);
  return [
    [undefined, null, true, false, Symbol('s'), 0n, -1n, 2n ** 70n],
    [0, -0, 1, 2, 3, -1, 0.5, 33, 129, 2 ** 31, 2 ** 32 + 1, 2 ** 53, 2 ** 64, 1e300, 5e-324, NaN, Infinity, -Infinity],
    ['', ' ', '\0', '\ud800', '%s%n', '5/s', '::', '[', '../../etc/passwd', 'a\r\nb', '9'.repeat(70_000)],
    [{}, [], [[]], cycle, new Array(2 ** 32 - 1), Object.create(null), Object('s'), new Date(), /x/, new Map()],
    [() => {}, class {}, Promise.resolve(), new Error('e'), { toString: assert.fail, valueOf: assert.fail }],
    [Buffer.alloc(0), Buffer.alloc(64, 255), new Float64Array(3), new DataView(new ArrayBuffer(4)), detached],
    [new SharedArrayBuffer(4), revoked.proxy, hostile],
  ].reduce((all, some) => [...all, ...some]);
}
