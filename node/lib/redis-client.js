// The little that headgate needs of a Redis client, for ioredis and for node-redis.
'use strict';

/**
 * @typedef {object} Adapter
 * @property {boolean} isCluster
 * @property {() => 'ready' | 'connecting' | 'closed'} state
 * @property {() => void} wake connects a client that waits for its first command
 * @property {(command: 'eval' | 'evalsha', script: Buffer, keys: string[], argument: Buffer) => Promise<unknown>} run
 * @property {string} [dropEvent] fires when a connection drops with commands that the client would send again
 */

// How node-redis is asked for a Buffer: version 4's way, and that of later ones, by RESP type.
const AS_BUFFER = { returnBuffers: true, typeMapping: { ['$'.charCodeAt(0)]: Buffer } };

/** @param {any} client */
const isIoredis = (client) => typeof client?.evalshaBuffer === 'function';

/** @param {any} client */
const isNodeRedis = (client) => typeof client?.sendCommand === 'function' && typeof client.isOpen === 'boolean';

/** @param {unknown} client */
const isRedisClient = (client) => isIoredis(client) || isNodeRedis(client);

/** @param {any} client @returns {Adapter} */
function adaptIoredis(client) {
  return {
    isCluster: Boolean(client.isCluster),
    state: () => (client.status === 'ready' ? 'ready' : client.status === 'end' ? 'closed' : 'connecting'),
    // The client reports a failure to connect as an error event too.
    wake: () => client.status === 'wait' && client.connect().catch(() => {}),
    run: (command, script, keys, argument) => client[`${command}Buffer`](script, keys.length, keys, argument),
    dropEvent: 'close',
  };
}

/** @param {any} client @returns {Adapter} */
function adaptNodeRedis(client) {
  const isCluster = 'masters' in client;
  const isSentinel = 'getSentinelNode' in client;
  // Some versions of the cluster client show only whether they have found its nodes.
  const isReady = () => client.isReady ?? (!isCluster || client.masters.length > 0);
  return {
    isCluster,
    state: () => (!client.isOpen ? 'closed' : isReady() ? 'ready' : 'connecting'),
    wake: () => {},
    run(command, script, keys, argument) {
      const words = [command, script, String(keys.length), ...keys, argument];
      const routing = isCluster ? [keys[0], false] : isSentinel ? [false] : [];
      return client.sendCommand(...routing, words, AS_BUFFER);
    },
  };
}

/** @param {unknown} client */
const adapt = (client) => (isIoredis(client) ? adaptIoredis(client) : adaptNodeRedis(client));

module.exports = { adapt, isRedisClient };
