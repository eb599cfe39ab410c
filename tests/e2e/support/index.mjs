// Everything that an end-to-end test needs, in one import.
export { default as assert } from 'node:assert/strict';
export * from './client.mjs';
export * from './gateway.mjs';
export * from './lifetime.mjs';
export * from './programs.mjs';
export * from './upstream.mjs';
export * from './wire.mjs';
