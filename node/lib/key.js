// Keys and costs, from what users pass to what the addon reads.
'use strict';

const { show } = require('./options');

// As in node/addon/key.h.
const PARTS_MAX = 8;
const [PART_VALUE, PART_CLIENT, PART_MISSING] = [0, 1, 2];

// An address with brackets, a port or a zone. Only the client's own is read that way, since
// `${address}:${userId}` looks the same.
const DECORATED_ADDRESS = /^\[|^[\d.]+:|%/;

/** @param {any} request @returns {string} */
function clientAddress(request) {
  const address = request.ip ?? request.socket?.remoteAddress;
  return typeof address === 'string' ? address : '';
}

/** @param {unknown} part */
function partText(part) {
  if (typeof part === 'string') return part;
  if (typeof part === 'bigint' || Number.isFinite(part)) return String(part);
  throw new TypeError(`headgate: a key must be a string, a number or an array of those, not ${show(part)}`);
}

/** @param {unknown} key @returns {unknown[]} */
function partsOf(key) {
  if (!Array.isArray(key)) return [key];
  if (key.length > PARTS_MAX) throw new RangeError(`headgate: a key may have up to ${PARTS_MAX} parts`);
  return Array.from({ length: Math.max(key.length, 1) }, (_, index) => key[index]);
}

/** The addon's arguments for a key. @param {unknown} key @returns {(string | number)[]} */
function keyArguments(key) {
  const parts = partsOf(key);
  /** @type {(string | number)[]} */
  const list = [parts.length];
  for (const part of parts) list.push(PART_VALUE, partText(part));
  return list;
}

/**
 * The same for a request's key, in which the client's address stands in for a missing part.
 * @param {unknown} key
 * @param {object} request
 */
function requestKeyArguments(key, request) {
  const parts = partsOf(key);
  /** @type {(string | number)[]} */
  const list = [parts.length];
  for (const part of parts) {
    const text = partText(part ?? '');
    if (text === '') list.push(PART_MISSING, clientAddress(request));
    else list.push(DECORATED_ADDRESS.test(text) && text === clientAddress(request) ? PART_CLIENT : PART_VALUE, text);
  }
  return list;
}

/** @param {string} address */
const addressArguments = (address) => [1, PART_CLIENT, address];

/** @param {any} cost @returns {cost is number} */
const isCost = (cost) => Number.isInteger(cost) && cost >= 0;

/** @param {unknown} cost */
function checkCost(cost) {
  if (isCost(cost)) return cost;
  const Fault = typeof cost === 'number' ? RangeError : TypeError;
  throw new Fault(`headgate: cost must be a whole number from 0 up, not ${show(cost)}`);
}

module.exports = { addressArguments, checkCost, clientAddress, isCost, keyArguments, requestKeyArguments };
