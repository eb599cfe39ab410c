// The panels that name clients: who is refused most, and who does not back off.
import { bar, figure, html, nothing, show, showTabs } from './dom.mjs';
import { count, percent } from './format.mjs';
import { openClient } from './why.mjs';

/** @import {Client, Stats, TopKind} from './types.js' */

/** @type {Record<TopKind, string>} */
const KINDS = { users: 'Users', apiKeys: 'API keys', tenants: 'Tenants', addresses: 'Addresses', keys: 'Keys' };

/** @type {TopKind | undefined} */
let chosenKind;

/**
 * @param {Client[]} clients
 * @param {'refused' | 'early'} counted
 */
function ranking(clients, counted) {
  const most = clients[0][counted] ?? 0;
  const items = clients.map((client) => {
    const amount = client[counted] ?? 0;
    return html(
      'button',
      { 'data-key': `${client.kind} ${client.name}`, title: 'Why is it refused?', click: () => openClient(client) },
      html('span', { class: 'name' }, html('bdi', {}, client.name), ' ', html('small', {}, client.limit)),
      html('b', {}, count(amount)),
      bar([counted === 'early' ? 'shed' : 'limited', amount], ['rest', most - amount]),
    );
  });
  return html('div', { class: 'ranking' }, ...items);
}

/** @param {Stats} stats */
export function showClients(stats) {
  const { top, retries } = stats;
  const kinds = /** @type {TopKind[]} */ (Object.keys(KINDS));
  const kind = chosenKind ?? kinds.find((each) => top[each].length > 0) ?? 'users';
  showTabs('top-kinds', KINDS, kind, (choice) => {
    chosenKind = choice;
    showClients(stats);
  });
  show('top', top[kind].length > 0 ? ranking(top[kind], 'refused') : nothing('None was refused.'));

  const punctual = retries.punctualAllowed + retries.punctualRefused;
  const all = punctual + retries.early;
  show(
    'retries',
    html(
      'dl',
      { class: 'pair' },
      figure(
        'Return before Retry-After',
        percent(retries.early, all),
        `${count(retries.early)} of ${count(all)} retries`,
      ),
      figure(
        'Punctual retries that pass',
        percent(retries.punctualAllowed, punctual),
        `${count(retries.punctualAllowed)} of ${count(punctual)}`,
      ),
    ),
    top.impatient.length > 0 ? ranking(top.impatient.slice(0, 4), 'early') : nothing('No client has returned early.'),
  );
}
