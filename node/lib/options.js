// Checks what users pass at set-up. Every message names the function and the option.
'use strict';

const { inspect } = require('node:util');

/**
 * @typedef {object} Kind
 * @property {string} expected
 * @property {(value: any) => boolean} accepts
 */

/** @type {(expected: string, accepts: Kind['accepts']) => Kind} */
const kind = (expected, accepts) => ({ expected, accepts });

/** @type {(least: number, most?: number) => Kind} */
const whole = (least, most) =>
  kind(
    `a whole number from ${least} ${most === undefined ? 'up' : `to ${most}`}`,
    (value) => Number.isSafeInteger(value) && value >= least && value <= (most ?? Infinity),
  );

/** @param {string} example */
const text = (example) => kind(`a string such as '${example}'`, (value) => typeof value === 'string');

/** @param {string[]} words */
const oneOf = (words) => kind(`one of '${words.join("', '")}'`, (value) => words.includes(value));

/** @param {unknown} value */
const isObject = (value) => typeof value === 'object' && value !== null;

const aFunction = kind('a function', (value) => typeof value === 'function');
const aBoolean = kind('true or false', (value) => typeof value === 'boolean');

// What the options of express-rate-limit and rate-limiter-flexible are called here.
const COUNTERPARTS = new Map(
  Object.entries({
    rate: ['windowMs', 'limit', 'points', 'duration'],
    key: ['keyGenerator'],
    name: ['keyPrefix', 'identifier'],
    redis: ['store', 'storeClient'],
    refund: ['skipSuccessfulRequests', 'skipFailedRequests'],
    status: ['statusCode'],
    handler: ['message'],
    headers: ['standardHeaders', 'legacyHeaders'],
    ipv6Prefix: ['ipv6Subnet'],
    refillPerSec: ['rate', 'refillRate', 'refillPerSecond'],
    capacity: ['burst'],
    burst: ['capacity'],
  }).flatMap(([ours, theirs]) => theirs.map((name) => [name, ours])),
);

/** @param {unknown} value */
function show(value) {
  // A URL given in place of a Redis client may hold its password.
  if (typeof value === 'string' && value.includes('://')) return 'a URL';
  return inspect(value, { depth: -1, maxStringLength: 60, customInspect: false, breakLength: Infinity });
}

/** @param {string} where @param {string} name @param {Kind} wanted @param {unknown} value */
function wrongValue(where, name, wanted, value) {
  const Fault = typeof value === 'number' ? RangeError : TypeError;
  return new Fault(`${where}: ${name} must be ${wanted.expected}, not ${show(value)}`);
}

/** @param {string} where @param {string} name @param {string[]} known */
function unknownOption(where, name, known) {
  const meant = known.find((each) => each.toLowerCase() === name.toLowerCase() || each === COUNTERPARTS.get(name));
  return new TypeError(
    `${where}: ${name} is not an option; ${meant ? `use ${meant}` : `there are ${known.join(', ')}`}`,
  );
}

/**
 * Returns a copy of the options, without those that are undefined.
 * @param {string} where
 * @param {any} options
 * @param {Record<string, Kind>} kinds
 * @param {string[]} required
 * @returns {Record<string, any>}
 */
function readOptions(where, options = {}, kinds, required = []) {
  if (!isObject(options) || Array.isArray(options)) {
    throw new TypeError(`${where}: the options must be an object, not ${show(options)}`);
  }
  /** @type {Record<string, any>} */
  const given = {};
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(kinds, name)) throw unknownOption(where, name, Object.keys(kinds));
    if (value === undefined) continue;
    if (!kinds[name].accepts(value)) throw wrongValue(where, name, kinds[name], value);
    given[name] = value;
  }
  for (const name of required) {
    if (given[name] === undefined) throw new TypeError(`${where}: ${name} is missing; give ${kinds[name].expected}`);
  }
  return given;
}

/**
 * Calls the addon, which names a wrong setting in its error's code.
 * @template T
 * @param {string} where
 * @param {Record<string, string>} names what the user calls a setting, where that differs
 * @param {() => T} create
 */
function blamingOptions(where, names, create) {
  try {
    return create();
  } catch (error) {
    const { code = 'EINVAL', message } = /** @type {NodeJS.ErrnoException} */ (error);
    throw code.startsWith('E') ? error : new RangeError(`${where}: ${names[code] ?? code}: ${message}`);
  }
}

module.exports = {
  aBoolean,
  aFunction,
  blamingOptions,
  isObject,
  kind,
  oneOf,
  readOptions,
  show,
  text,
  whole,
  wrongValue,
};
