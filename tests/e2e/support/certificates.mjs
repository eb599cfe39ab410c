// Certificates made by the openssl command, and gateways that use them.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startProxy } from './gateway.mjs';
import { temporaryFolder } from './lifetime.mjs';
import { output } from './programs.mjs';

/**
 * Returns {cert, key} in PEM, and the files that hold them. It is self-signed without an `issuer`, and
 * may sign others if it has no `names`. `names` are as in subjectAltName: "DNS:a.test,IP:127.0.0.1".
 */
export async function makeCertificate(t, subject, { names, issuer, rsa = false, expired = false } = {}) {
  const extensions = names ? `subjectAltName=${names}` : 'basicConstraints=critical,CA:true';
  const folder = await temporaryFolder(t, { extensions });
  const [certFile, keyFile] = ['cert.pem', 'key.pem'].map((name) => join(folder, name));
  const openssl = (words, args, input) => output('openssl', [...words.split(' '), ...args], { cwd: folder, input });

  const keyType = rsa ? 'rsa:2048' : 'ec -pkeyopt ec_paramgen_curve:P-256';
  const request = await openssl(`req -new -nodes -keyout key.pem -newkey ${keyType} -subj`, [`/CN=${subject}`]);
  const signer = issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : ['-key', keyFile];
  await openssl(`x509 -req -out cert.pem -extfile extensions -days ${expired ? -1 : 30}`, signer, request);
  return { cert: await readFile(certFile, 'utf8'), key: await readFile(keyFile, 'utf8'), certFile, keyFile };
}

export function makeSiteCertificate(t, options) {
  return makeCertificate(t, 'site', { names: 'DNS:localhost,IP:127.0.0.1', ...options });
}

/** The `tls` setting of a listener. */
export function tlsSetting({ certFile, keyFile }) {
  return { cert: certFile, key: keyFile };
}

/**
 * As startProxy, on a TLS listener with the extra settings in `listener`. The gateway's `tls` is what
 * a Node client needs to trust it, and its `caFile` is the same for other programs.
 */
export async function startTlsProxy(t, upstream, { listener, ...settings } = {}, options = {}) {
  const site = await makeSiteCertificate(t);
  const listen = { address: '127.0.0.1:0', tls: tlsSetting(site), ...listener };
  const gateway = await startProxy(t, upstream, { listen: [listen], ...settings }, options);
  return Object.assign(gateway, {
    url: `https://127.0.0.1:${gateway.port}`,
    tls: { ca: site.cert },
    caFile: site.certFile,
  });
}
