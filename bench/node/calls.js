// Usage: node calls.js CONTENDER KEYS admitted|refused SECONDS
// Prints the nanoseconds of one decision on a random key.
'use strict';

const { MemoryStore } = require('express-rate-limit');
const { HeadgateStore, consumeToken, createLimiter } = require('headgate');

const [contender, keysText, outcome, secondsText] = process.argv.slice(2);
const keyCount = Number(keysText);
const usesAddresses = Boolean(process.env.BENCH_ADDRESSES);
const limit = outcome === 'refused' ? 1 : 1e8;
const [BATCH, SEQUENCE_LENGTH] = [8192, 1 << 20];

/** Each decides a batch, the way its users call it, and counts the admitted. */
/** @typedef {(keys: string[], start: number, end: number) => Promise<number>} Decider */

/** @param {{init(options: any): void, increment(key: string): Promise<{totalHits: number}>}} store @returns {Decider} */
function throughStore(store) {
  store.init({ windowMs: 20 * 24 * 3600_000 });
  return async (keys, start, end) => {
    let admitted = 0;
    for (let i = start; i < end; i++) admitted += Number((await store.increment(keys[i])).totalHits <= limit);
    return admitted;
  };
}

/** The refill is slow, so that every key stays in the table. @type {Record<string, () => Decider>} */
const contenders = {
  'express-rate-limit': () => throughStore(new MemoryStore()),
  headgate_store: () => throughStore(new HeadgateStore()),
  headgate() {
    const limiter = createLimiter({ rate: '1/30s', burst: limit });
    return async (keys, start, end) => {
      let admitted = 0;
      for (let i = start; i < end; i++) admitted += Number(limiter.take(keys[i]).allowed);
      return admitted;
    };
  },
  headgate_consumeToken: () => async (keys, start, end) => {
    const refillPerSec = 1 / 30;
    let admitted = 0;
    for (let i = start; i < end; i++) {
      admitted += Number((await consumeToken({ key: keys[i], capacity: limit, refillPerSec })).allowed);
    }
    return admitted;
  },
};

/** A flat string, as a parser would give. @param {number} number */
function keyFor(number) {
  const dotted = `10.${number >> 16}.${(number >> 8) & 255}.${number & 255}`;
  return Buffer.from(usesAddresses ? dotted : `key-${String(number).padStart(12, '0')}`).toString('latin1');
}

async function main() {
  const decide = contenders[contender]();
  // In the order of the calls, so that reading the next key is not itself a cache miss.
  const sequence = Array.from({ length: SEQUENCE_LENGTH }, () => keyFor(Math.floor(Math.random() * keyCount)));
  for (let start = 0; start < keyCount; start += BATCH) {
    const keys = Array.from({ length: Math.min(BATCH, keyCount - start) }, (_, i) => keyFor(start + i));
    await decide(keys, 0, keys.length);
  }
  let start = 0;
  /** @param {number} seconds */
  async function nanosecondsEach(seconds) {
    const startedMs = performance.now();
    let calls = 0;
    for (; performance.now() - startedMs < 1000 * seconds; calls += BATCH, start = (start + BATCH) % SEQUENCE_LENGTH) {
      const admitted = await decide(sequence, start, start + BATCH);
      if (admitted !== (limit === 1 ? 0 : BATCH)) throw new Error(`${contender} admitted ${admitted} of ${BATCH}`);
    }
    return ((performance.now() - startedMs) * 1e6) / calls;
  }
  await nanosecondsEach(Number(secondsText));
  console.log(await nanosecondsEach(Number(secondsText)));
}

main();
