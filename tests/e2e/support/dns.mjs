// A name server on loopback that knows one name.
import dgram from 'node:dgram';
import { once } from 'node:events';
import { cleanUp } from './lifetime.mjs';

const HEADER_BYTES = 12;
const TYPE_A = 1;
const [NO_ERROR, SERVER_FAILURE, NO_SUCH_NAME] = [0, 2, 3];

function addressRecord(address, ttlSeconds) {
  const record = Buffer.from([0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split('.')]);
  record.writeUInt32BE(ttlSeconds, 6);
  return record;
}

/** The test may change the result's `addresses` and `failing`; `lookups` counts questions for A. */
export async function startNameServer(t, name, addresses, ttlSeconds = 1) {
  const zone = { addresses, failing: false, lookups: 0 };
  const labels = name.split('.').map((label) => String.fromCharCode(label.length) + label);
  const socket = dgram.createSocket('udp4').on('message', (query, peer) => {
    const nameEnd = query.indexOf(0, HEADER_BYTES);
    const known = query.toString('latin1', HEADER_BYTES, nameEnd).toLowerCase() === labels.join('');
    const wantsAddresses = known && query.readUInt16BE(nameEnd + 1) === TYPE_A;
    if (wantsAddresses) zone.lookups++;

    const result = zone.failing ? SERVER_FAILURE : known ? NO_ERROR : NO_SUCH_NAME;
    const answers = wantsAddresses && !zone.failing ? zone.addresses : [];
    const header = Buffer.from([query[0], query[1], 0x81, 0x80 | result, 0, 1, 0, answers.length, 0, 0, 0, 0]);
    const records = answers.map((address) => addressRecord(address, ttlSeconds));
    socket.send([header, query.subarray(HEADER_BYTES, nameEnd + 5), ...records], peer.port, peer.address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  cleanUp(t, () => socket.close());
  return Object.assign(zone, { address: `127.0.0.1:${socket.address().port}` });
}
