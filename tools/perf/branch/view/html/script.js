// SPDX-License-Identifier: GPL-2.0-only
// Adds the controls to a page, which can be read without them.

'use strict';
const FIRST_ROWS = 10;
const all = (query, top = document) => Array.from(top.querySelectorAll(query));
function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
function addSearch(part, label, search) {
  const input = make('input', { type: 'search', placeholder: label, ariaLabel: label });
  const found = make('output');
  input.addEventListener('input', () => {
    const text = input.value.toLowerCase();
    const result = search(name => name.toLowerCase().includes(text), text);
    found.textContent = text ? result : '';
  });
  const box = make('span', { className: 'search' });
  box.append(found, input);
  part.closest('section').querySelector('h2').before(box);
}

// A table or a list shows its first rows, all of them, or those that a search finds.
function setUpRows(part, holder) {
  const more = make('button', { className: 'more' });
  let open = false, matches = null;
  const nameOf = row => row.textContent + all('[title]', row).map(node => node.title).join();
  part.refresh = () => {
    let shown = 0;
    for (const row of holder.children) {
      row.hidden = matches ? !matches(nameOf(row)) : !open && shown >= FIRST_ROWS;
      shown += !row.hidden;
    }
    more.hidden = !!matches;
    more.textContent = open ? 'Show fewer' : `Show all ${holder.children.length}`;
    return `${shown} of ${holder.children.length}`;
  };
  if (holder.children.length <= FIRST_ROWS)
    return;
  more.addEventListener('click', () => {
    open = !open;
    part.refresh();
    if (!open)
      more.scrollIntoView({ block: 'nearest' });
  });
  part.after(more);
  addSearch(part, 'Search these rows', (test, text) => {
    matches = text ? test : null;
    return part.refresh();
  });
  part.refresh();
}
function sortBy(head) {
  const table = head.closest('table'), body = table.tBodies[0];
  const numeric = head.classList.contains('n'), was = head.getAttribute('aria-sort');
  const down = was ? was === 'ascending' : numeric;
  const rows = Array.from(body.rows, row => {
    const cell = row.cells[head.cellIndex];
    return { row, key: numeric ? parseFloat(cell.dataset.v) : cell.textContent };
  });
  rows.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) ||
    ((a.key > b.key) - (a.key < b.key)) * (down ? -1 : 1));
  for (const other of head.parentNode.cells)
    other.removeAttribute('aria-sort');
  head.setAttribute('aria-sort', down ? 'descending' : 'ascending');
  for (const { row } of rows)
    body.append(row);
  table.refresh();
}

// The browser's Back button then returns to where the link was.
function openListing(id, at) {
  const listing = document.getElementById(id);
  if (!listing?.matches('details'))
    return;
  const line = at && listing.querySelector(`[data-at="${at}"]`)?.closest('tr');
  listing.open = true;
  location.hash = id;
  for (const other of all('.listing .chosen'))
    other.classList.remove('chosen');
  listing.querySelector('summary').focus({ preventScroll: true });
  (line || listing).scrollIntoView({ block: line ? 'center' : 'start' });
  line?.classList?.add('chosen');
}

// Frames are in the order of a walk from the root: each is followed by its callees.
function setUpFlame(graph) {
  const frames = all('div', graph), status = make('p', { className: 'status' });
  const name = make('span'), source = make('a', { textContent: 'Open its source' });
  const reset = make('button', { textContent: 'Zoom out', hidden: true });
  const startOf = frame => +frame.dataset.x, endOf = frame => startOf(frame) + +frame.dataset.w;
  let current = frames[0], zoomed = null;
  function choose(frame) {
    current.tabIndex = -1;
    current = frame;
    frame.tabIndex = 0;
    name.textContent = frame.title;
    source.hidden = !frame.dataset.f;
    source.href = `#f${frame.dataset.f ?? ''}`;
  }
  function zoom(frame) {
    zoomed = frame;
    reset.hidden = !frame;
    const left = frame ? startOf(frame) : 0, width = frame ? +frame.dataset.w : 100;
    for (const other of frames) {
      const start = Math.max(startOf(other) - left, 0), end = Math.min(endOf(other) - left, width);
      other.hidden = end - start < 1e-3;
      other.style.left = 100 * start / width + '%';
      other.style.width = 100 * (end - start) / width + '%';
    }
  }
  function neighbour(key) {
    const level = step => frames.filter(frame => !frame.hidden &&
      +frame.dataset.d === +current.dataset.d + step);
    const overlap = frame => Math.min(endOf(frame), endOf(current)) -
      Math.max(startOf(frame), startOf(current));
    if (key === 'ArrowLeft' || key === 'ArrowRight')
      return level(0)[level(0).indexOf(current) + (key === 'ArrowLeft' ? -1 : 1)];
    return level(key === 'ArrowUp' ? -1 : 1).filter(frame => overlap(frame) > 1e-3)
      .sort((a, b) => overlap(b) - overlap(a))[0];
  }
  function search(matches, text) {
    let share = 0, covered = 0;
    graph.classList.toggle('searched', !!text);
    for (const frame of frames) {
      const wholeName = frame.title.slice(0, frame.title.lastIndexOf(': '));
      if (!frame.classList.toggle('match', !!text && matches(wholeName)))
        continue;
      share += Math.max(endOf(frame) - Math.max(startOf(frame), covered), 0);
      covered = Math.max(covered, endOf(frame));
    }
    return `${share.toFixed(1)}% of the samples`;
  }
  if (!current)
    return;
  for (const frame of frames)
    Object.assign(frame, { tabIndex: -1, role: 'button' });
  graph.addEventListener('focusin', ({ target }) => target !== graph && choose(target));
  graph.addEventListener('click', ({ target }) =>
    frames.includes(target) && zoom(target === zoomed ? null : target));
  graph.addEventListener('dblclick', () => source.hidden || source.click());
  graph.addEventListener('keydown', event => {
    if (event.altKey || event.ctrlKey || event.metaKey)
      return;
    if (event.key.startsWith('Arrow'))
      neighbour(event.key)?.focus();
    else if (event.key === 'Enter' || event.key === ' ')
      current.click();
    else if (event.key === 'Escape')
      zoom(null);
    else if (event.key === 's' && !source.hidden)
      source.click();
    else
      return;
    event.preventDefault();
  });
  reset.addEventListener('click', () => {
    zoom(null);
    current.focus();
  });
  status.append(name, source, reset);
  graph.after(status);
  addSearch(graph, 'Search the graph', search);
  choose(current);
}

all('h2').forEach((heading, number) => {
  heading.parentNode.id = `s${number + 1}`;
  document.querySelector('nav').append(
    make('a', { href: `#s${number + 1}`, textContent: heading.textContent }));
});
for (const table of all('.sortable'))
  setUpRows(table, table.tBodies[0]);
for (const list of all('.list'))
  setUpRows(list, list);
all('.flame').forEach(setUpFlame);
document.addEventListener('click', event => {
  const head = event.target.closest('.sortable th'), link = event.target.closest('a[href^="#f"]');
  if (head)
    sortBy(head);
  if (link) {
    event.preventDefault();
    openListing(link.hash.slice(1), link.dataset.at);
  }
});
openListing(location.hash.slice(1));
