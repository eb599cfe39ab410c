// API keys and tokens for tests. Tokens are signed by jose, which shares no code with the gateway.
import { createHash } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { startUpstream } from './upstream.mjs';

export const ISSUER = 'https://id.example.com';

/** The policy's entry for the API key whose text is also its id. */
export function keyEntry(key, identity = {}) {
  return { id: key, sha256: createHash('sha256').update(key).digest('hex'), ...identity };
}

/** Options for a request that carries the credential. */
export function bearing(credential, { headers, ...options } = {}) {
  return { headers: { authorization: `Bearer ${credential}`, ...headers }, ...options };
}

/** `key` is a private key, or a secret as a string. */
export function signToken(key, claims, header = { alg: 'HS256' }) {
  return new SignJWT({ iss: ISSUER, aud: 'api', exp: Math.floor(Date.now() / 1000) + 3600, ...claims })
    .setProtectedHeader(header)
    .sign(typeof key === 'string' ? Buffer.from(key) : key);
}

/** A new key pair, with its public `jwk`, and sign(claims). */
export async function newSigner(alg = 'ES256', kid = alg) {
  const pair = await generateKeyPair(alg, { extractable: true });
  const jwk = { ...(await exportJWK(pair.publicKey)), kid, alg, use: 'sig' };
  return { ...pair, jwk, sign: (claims) => signToken(pair.privateKey, claims, { alg, kid }) };
}

/** Publishes `signers`, which the test may change. While `status` is not 200 it has an outage. */
export async function startProvider(t, signers) {
  const provider = { signers, status: 200 };
  const server = await startUpstream(t, (_, response) => {
    response.statusCode = provider.status;
    response.end(JSON.stringify({ keys: provider.signers.map(({ jwk }) => jwk) }));
  });
  return Object.assign(provider, server, { jwt: { jwks: `${server.url}/jwks.json`, issuer: ISSUER, audience: 'api' } });
}
