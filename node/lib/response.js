// What the middleware does to a response, with nothing but node:http's own methods.
'use strict';

const native = require('./native');

/** @typedef {import('node:http').ServerResponse} Response */

// Property names are interned, which makes each later lookup by them cheaper.
const HEADER_NAMES = Object.keys(Object.fromEntries(native.headerNames.split(', ').map((name) => [name, true])));
const REMAINING_HEADER = 'x-ratelimit-remaining';

/** Listeners for responses that wait behind another on their connection. */
const pipelined = /** @type {WeakMap<object, Set<() => void>>} */ (new WeakMap());

/**
 * Of several middlewares, the one that refuses or has the least remaining is described.
 * @param {Response} response
 * @param {string[]} values from the addon's announce()
 * @param {import('../index').Decision} decision
 */
function setLimitHeaders(response, values, { allowed, remaining }) {
  if (response.headersSent || (allowed && Number(response.getHeader(REMAINING_HEADER)) <= remaining)) return;
  for (let i = 0; i < HEADER_NAMES.length; i++) {
    if (values[i] !== '') response.setHeader(HEADER_NAMES[i], values[i]);
  }
}

/** @param {Response} response @param {number | null} seconds */
function setRetryAfter(response, seconds) {
  if (seconds && !response.headersSent) response.setHeader('Retry-After', String(seconds));
}

/** @param {Response} response @param {number} status @param {string} body */
function sendJson(response, status, body) {
  if (response.headersSent) {
    response.end();
    return;
  }
  response.statusCode = status;
  response.setHeader('Content-Type', 'application/json');
  response.end(body);
}

/** @param {any} request @param {Response} response */
function hasEnded(request, response) {
  return Boolean(response.destroyed || response.writableEnded || request.socket?.destroyed);
}

/**
 * Calls `listener` once, when the response is over or its client has gone.
 * @param {any} request
 * @param {Response} response
 * @param {() => void} listener
 */
function onEnd(request, response, listener) {
  if (hasEnded(request, response)) return listener();
  // Node tells a response of a hang-up only once it has the socket.
  const waiting = response.socket === null && request.socket ? listenersOn(request.socket) : undefined;
  const end = () => {
    waiting?.delete(end);
    response.off('close', end);
    listener();
  };
  waiting?.add(end);
  response.on('close', end);
}

/** @param {import('node:net').Socket} socket */
function listenersOn(socket) {
  let listeners = pipelined.get(socket);
  if (!listeners) {
    const all = (listeners = new Set());
    pipelined.set(socket, all);
    socket.once('close', () => all.forEach((listener) => listener()));
  }
  return listeners;
}

module.exports = { BODY_LINE: HEADER_NAMES.length, hasEnded, onEnd, sendJson, setLimitHeaders, setRetryAfter };
