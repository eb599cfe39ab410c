// Everything that an end-to-end test needs, in one import.
export { default as assert } from 'node:assert/strict';
export * from './certificates.mjs';
export * from './client.mjs';
export * from './dns.mjs';
export * from './gateway.mjs';
export * from './http2.mjs';
export * from './lifetime.mjs';
export * from './programs.mjs';
export * from './upstream.mjs';
export * from './wire.mjs';
