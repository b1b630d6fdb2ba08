// Requests to the server. Its token is in the page's path, so each address here is relative.

// ask returns the server's answer, or throws an Error whose message is for the reader.
async function ask(method, path, body) {
  let response;
  try {
    response = await fetch(path, {method, body: JSON.stringify(body), headers: {'Content-Type': 'application/json'}});
  } catch {
    throw new Error('orch does not answer. Run `orch review --serve` again, and open the address that it prints.');
  }
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.status === 204 ? null : response.json();
}

const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

function button(spec, label, onclick) {
  return Object.assign(el('button' + spec, label), {onclick});
}
