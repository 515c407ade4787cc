// Draws the profile. Text from the job only ever becomes text nodes. Whatever has one entry for
// each rank is drawn on a canvas, in blocks of ranks if need be, so that no job is too large.
"use strict";
const $ = id => document.getElementById(id);
const job = JSON.parse($("profile").textContent);
const ranks = job.ranks;
const ALL_RANKS = [0, ranks.length - 1];
const MEASURES = ["calls", "bytes", "seconds"];
const FUNCTION_COLOURS = ["#3b76b8", "#e8923a", "#3f9f83", "#c5588f", "#8a6fc7", "#c9b13c"];
const OTHER_COLOUR = "#9aa3b2";
const HEAT_COLOURS = [[253, 231, 140], [122, 203, 120], [35, 152, 150], [50, 90, 160], [60, 16, 100]];
const MOST_PEERS_LISTED = 200;
const MOST_SITES_LISTED = 200;

// Numbers as text

function scaled(value, base, units) {
  let i = 0;
  for (; value >= 999.5 && i < units.length - 1; i++) value /= base;
  return (Number(value.toPrecision(3)) + " " + units[i]).trim();
}
const show = {
  calls: n => n < 1e7 ? Math.round(n).toLocaleString("en-US") : scaled(n, 1e3, ["", "k", "M", "G", "T"]),
  bytes: n => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
  seconds: s => s >= 1000 ? show.calls(s) + " s" : s ? scaled(s * 1e9, 1e3, ["ns", "µs", "ms", "s"]) : "0 s",
  share: x => (100 * x).toFixed(1) + "%",
};
const plural = (n, word) => `${show.calls(n)} ${word}${n === 1 ? "" : "s"}`;
const rankRange = (first, last) => first === last ? `rank ${first}` : `ranks ${first}–${last}`;
const largest = (list, value) => list.reduce((a, b) => value(b) > value(a) ? b : a);
const sum = (list, value) => list.reduce((total, item) => total + value(item), 0);

// Tables

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// A column has a title and a value, and may have a format, and a bar. A click on its title sorts.
function table(id, rows, columns, pick, sorted) {
  const head = element("tr", ...columns.map((column, i) => {
    const cell = element("th", column.title);
    const order = (a, b) => (column.value(a) > column.value(b)) - (column.value(a) < column.value(b));
    if (column === sorted) cell.setAttribute("aria-sort", i ? "descending" : "ascending");
    cell.onclick = () =>
      table(id, [...rows].sort((a, b) => i ? order(b, a) : order(a, b)), columns, pick, column);
    return cell;
  }));
  const most = columns.map(c => c.bar && rows.length ? c.value(largest(rows, c.value)) : 0);
  $(id).replaceChildren(head, ...rows.map(row => {
    const line = element("tr", ...columns.map((column, i) => {
      const cell = element("td", (column.format ?? String)(column.value(row), row));
      if (most[i]) {
        cell.className = "bar";
        cell.style.setProperty("--share", 100 * column.value(row) / most[i] + "%");
      }
      return cell;
    }));
    if (pick) {
      line.className = "pick";
      line.onclick = () => pick(row);
    }
    return line;
  }));
}

const field = (title, name, format, bar) => ({title, value: row => row[name], format, bar});
const amounts = (...bars) => [["time", "seconds"], ["calls", "calls"], ["bytes", "bytes"]].map(
  ([title, name]) => field(title, name, show[name], bars.includes(name)));
const shareOf = (title, whole) => ({title, value: row => row.seconds / whole || 0, format: show.share});
const imbalance = {title: "imbalance", value: row => row.max_seconds * row.rank_count / row.seconds || 1,
                   format: value => value.toFixed(2)};

// Canvases

const cssColour = name => getComputedStyle(document.documentElement).getPropertyValue(name);

// Clears a canvas, and returns its context and the area inside the margins.
function prepare(canvas, left, right) {
  const ratio = devicePixelRatio, context = canvas.getContext("2d");
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = canvas.clientHeight * ratio;
  context.scale(ratio, ratio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  const label = (text, x, y, align) => {
    context.fillStyle = cssColour("--faint");
    context.textAlign = align;
    context.fillText(text, x, y);
  };
  // On whole pixels of the screen, or thin blocks would blur.
  const snap = x => Math.round(x * ratio) / ratio;
  const block = (colour, x, y, width, height) => {
    context.fillStyle = colour;
    context.fillRect(snap(x), snap(y), snap(x + width) - snap(x), snap(y + height) - snap(y));
  };
  return {context, label, block, left, top: 8, height: canvas.clientHeight - 48,
          width: Math.max(canvas.clientWidth - left - right, 1)};
}

// The numbers from `first` to `last`, in blocks that are at least `pixels` wide.
function axis(first, last, length, pixels) {
  const size = last - first + 1, step = Math.ceil(size / Math.max(Math.floor(length / pixels), 1));
  const count = Math.ceil(size / step);
  return {
    first, last, step, count, pixels: length / count,
    blockOf: n => Math.floor((n - first) / step),
    blockAt: x => Math.min(Math.max(Math.floor(x / length * count), 0), count - 1),
    range: i => [first + i * step, Math.min(first + (i + 1) * step - 1, last)],
    ticks() {
      let gap = 1;
      while (gap * length / size < 14 + 7 * String(last).length) gap *= 2;
      const ticks = [];
      for (let n = Math.ceil(first / gap) * gap; n <= last; n += gap)
        ticks.push([n, (n - first + 0.5) / step * length / count]);
      return ticks;
    },
  };
}

function labelBottom(area, columns, title) {
  const bottom = area.top + area.height;
  for (const [n, x] of columns.ticks()) area.label(n, area.left + x, bottom + 12, "center");
  area.label(title, area.left + area.width / 2, bottom + 31, "center");
}

function tip(event, text) {
  const node = $("tip");
  node.hidden = !text;
  node.textContent = text;
  node.style.left = Math.min(event.clientX + 14, innerWidth - node.offsetWidth - 20) + "px";
  node.style.top = Math.min(event.clientY + 14, innerHeight - node.offsetHeight - 8) + "px";
}

function position(canvas, area, event) {
  const box = canvas.getBoundingClientRect();
  const x = event.clientX - box.left - area.left, y = event.clientY - box.top - area.top;
  return {x, y, inside: x >= 0 && x < area.width && y >= 0 && y < area.height};
}

// The more, the further from the page's own colour.
function heatColour(share, dark) {
  const at = (dark ? 1 - 0.85 * share : share) * (HEAT_COLOURS.length - 1);
  const i = Math.min(Math.floor(at), HEAT_COLOURS.length - 2);
  return `rgb(${HEAT_COLOURS[i].map((c, k) => Math.round(c + (HEAT_COLOURS[i + 1][k] - c) * (at - i)))})`;
}

// `map` has the ranges `x` and `y` with their titles, `fill` to add up each block's amounts,
// `describe` for the tip, `pick` for a click and, if it can be dragged over, `zoom`.
function heatMap(canvas, map, measure) {
  const area = prepare(canvas, 62, 96), dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const columns = axis(...map.x, area.width, 2), rows = axis(...map.y, area.height, 2);
  const cells = Object.fromEntries(MEASURES.map(m => [m, new Float64Array(columns.count * rows.count)]));
  map.fill(columns, rows, (column, row, amount, part = 1) => {
    for (const m of MEASURES) cells[m][row * columns.count + column] += (amount[m] ?? 0) * part;
  });

  const used = cells[measure].filter(value => value > 0);
  const most = used.reduce((a, b) => Math.max(a, b), 0);
  const least = used.reduce((a, b) => Math.min(a, b), most);
  // A logarithmic scale would make much of small differences, and a linear one hide small values.
  const logarithmic = most > 30 * least;
  const shareOfScale = value => logarithmic ? Math.log(value / least) / Math.log(most / least) : value / most;
  const valueAt = share => logarithmic ? least * (most / least) ** share : most * share;
  area.block(cssColour("--empty"), area.left, area.top, area.width, area.height);
  const filled = line => line.pixels - (line.pixels > 8 ? 1 : 0);
  cells[measure].forEach((value, i) => {
    if (value)
      area.block(heatColour(shareOfScale(value), dark), area.left + i % columns.count * columns.pixels,
                 area.top + Math.floor(i / columns.count) * rows.pixels, filled(columns), filled(rows));
  });

  labelBottom(area, columns, map.xTitle);
  for (const [n, y] of rows.ticks()) area.label(n, area.left - 6, area.top + y, "right");
  area.context.save();
  area.context.rotate(-Math.PI / 2);
  area.label(map.yTitle, -area.top - area.height / 2, 8, "center");
  area.context.restore();
  const scaleX = area.left + area.width + 12, scaleHeight = Math.min(area.height, 200);
  for (let y = 0; most && y < scaleHeight; y++)
    area.block(heatColour(1 - y / scaleHeight, dark), scaleX, area.top + y, 10, 1);
  for (const share of most ? [0, 0.25, 0.5, 0.75, 1] : [])
    area.label(show[measure](valueAt(share)), scaleX + 15, area.top + (1 - share) * scaleHeight, "left");
  if (!most) area.label("none", area.left + area.width / 2, area.top + area.height / 2, "center");

  let drag = null;
  const blocksAt = at => [columns.blockAt(at.x), rows.blockAt(at.y)];
  canvas.onpointerdown = event => {
    const at = position(canvas, area, event);
    drag = at.inside && {at, picture: area.context.getImageData(0, 0, canvas.width, canvas.height)};
    if (drag && event.isTrusted) canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = event => {
    const at = position(canvas, area, event), [column, row] = blocksAt(at);
    const amount = Object.fromEntries(MEASURES.map(m => [m, cells[m][row * columns.count + column]]));
    tip(event, at.inside && !drag ? map.describe(columns.range(column), rows.range(row), amount) : "");
    if (drag && map.zoom) {
      area.context.putImageData(drag.picture, 0, 0);
      area.context.strokeStyle = cssColour("--ink");
      area.context.strokeRect(area.left + drag.at.x, area.top + drag.at.y, at.x - drag.at.x, at.y - drag.at.y);
    }
  };
  canvas.onpointerup = event => {
    if (!drag) return;
    const at = position(canvas, area, event), from = blocksAt(drag.at), to = blocksAt(at);
    const moved = Math.hypot(at.x - drag.at.x, at.y - drag.at.y) > 4;
    const span = (line, i) => [line.range(Math.min(from[i], to[i]))[0], line.range(Math.max(from[i], to[i]))[1]];
    area.context.putImageData(drag.picture, 0, 0);
    drag = null;
    if (moved && map.zoom) map.zoom(span(columns, 0), span(rows, 1));
    else map.pick(span(columns, 0), span(rows, 1));
  };
  canvas.onpointercancel = () => drag = null;
  canvas.onpointerleave = event => tip(event, "");
  return {columns, rows};
}

// The parts of the page

function showTotals() {
  const quoted = word => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  document.title = `${job.command[0]?.split("/").pop() ?? ""}: MPI profile`;
  $("command").textContent = job.command.map(quoted).join(" ");
  $("about").textContent = `Started ${job.started} on ${ranks[0].host}, with ${job.library}`;
  const threads = largest(ranks, rank => rank.threads.length).threads.length;
  const shares = [-1, 1].map(sign => show.share(largest(ranks, rank => sign * rank.mpi_share).mpi_share));
  $("totals").append(...[
    [show.seconds(job.wall_seconds), "wall time"],
    [show.share(job.mpi_share), `in MPI (ranks: ${shares.join(" to ")})`],
    [plural(job.rank_count, "rank"), `on ${plural(job.host_count, "host")}`],
    [plural(threads, "thread"), "call MPI in a rank, at most"],
    [show.calls(job.calls), "calls"],
    [show.bytes(sum(ranks, rank => sum(rank.peers, peer => peer[3]))), "from rank to rank"],
  ].map(([value, text]) => element("div", element("b", value), text)));
}

function showSizes(name) {
  const sizes = new Map();
  for (const size of job.functions.filter(f => name ? f.name === name : f.bytes).flatMap(f => f.sizes)) {
    const row = sizes.get(size.max_bytes);
    if (row) MEASURES.forEach(m => row[m] += size[m]);
    else sizes.set(size.max_bytes, {...size});
  }
  $("function").value = name;
  for (const line of $("functions").rows) line.classList.toggle("chosen", line.cells[0].textContent === name);
  table("sizes", [...sizes.values()].sort((a, b) => a.max_bytes - b.max_bytes), [
    field("up to", "max_bytes", show.bytes), ...amounts(...MEASURES),
    {title: "per call", value: row => row.seconds / row.calls, format: show.seconds}]);
  showSites(name);
}

function showSites(name) {
  const sites = job.sites.filter(site => !name || site.name === name);
  $("sites-note").textContent = `Where the program calls ${name || "MPI"}, summed over all ranks. ` +
    (sites.length > MOST_SITES_LISTED ? `These are the busiest ${MOST_SITES_LISTED} of ${sites.length}. ` : "") +
    (sites.some(site => !site.line) ? "Lines need a program built with -g, and addr2line on rank 0's host. " : "") +
    "Click for the slowest rank.";
  table("sites", sites.slice(0, MOST_SITES_LISTED), [
    field("function", "name"), field("called by", "caller"),
    {title: "at", value: s => s.line ? `${s.file}:${s.line}` : `${s.object}+0x${s.address.toString(16)}`},
    ...amounts("seconds"), shareOf("of MPI", job.seconds), field("ranks", "rank_count", show.calls),
    imbalance], site => visitRank(site.slowest_rank));
}

function showFunctions() {
  table("functions", job.functions, [
    field("function", "name"), ...amounts("seconds"), shareOf("of MPI", job.seconds), imbalance],
    f => showSizes(f.name));
  $("function").append(new Option("all that move data", ""), ...job.functions.map(f => new Option(f.name)));
  $("function").onchange = event => showSizes(event.target.value);
  showSizes("");
}

function drawRanks() {
  const canvas = $("ranks"), area = prepare(canvas, 70, 10);
  const names = job.functions.slice(0, FUNCTION_COLOURS.length).map(f => f.name);
  const colours = [...FUNCTION_COLOURS.slice(0, names.length), OTHER_COLOUR];
  const columns = axis(...ALL_RANKS, area.width, 3);
  // An average would hide the one rank that differs, be it by more time or by less.
  const average = job.seconds / ranks.length;
  const shown = Array.from({length: columns.count}, (_, i) => {
    const [first, last] = columns.range(i);
    return largest(ranks.slice(first, last + 1), rank => Math.abs(rank.seconds - average));
  });
  const most = Math.max(job.wall_seconds, largest(ranks, rank => rank.seconds).seconds);
  const stack = rank => {
    const times = names.map(name => rank.functions.find(f => f.name === name)?.seconds ?? 0);
    return [...times, Math.max(rank.seconds - sum(times, time => time), 0)];
  };
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    const y = area.top + (1 - share) * area.height;
    area.block(cssColour("--line"), area.left, y, area.width, 1);
    area.label(show.seconds(share * most), area.left - 6, y, "right");
  }
  const width = columns.pixels > 6 ? Math.min(0.85 * columns.pixels, 120) : columns.pixels;
  shown.forEach((rank, i) => {
    let y = area.top + area.height;
    stack(rank).forEach((time, k) => {
      const height = time / most * area.height;
      area.block(colours[k], area.left + (i + 0.5) * columns.pixels - width / 2, y -= height, width, height);
    });
  });
  labelBottom(area, columns, "rank");
  $("ranks-note").textContent =
    `Summed over each rank's threads; the wall time is ${show.seconds(job.wall_seconds)}. ` +
    (columns.step > 1 ? `Of every ${columns.step} ranks, the one furthest from the average is drawn. ` : "") +
    "The others may be waiting for a rank with little time here. Click for a rank's details.";
  $("ranks-legend").replaceChildren(...[...names, "others"].map((name, k) => {
    const swatch = element("i");
    swatch.style.background = colours[k];
    return element("span", swatch, name);
  }));

  const rankAt = event => shown[columns.blockAt(position(canvas, area, event).x)];
  canvas.onpointermove = event => {
    const rank = rankAt(event), times = stack(rank);
    tip(event, [`rank ${rank.rank} on ${rank.host}: ${show.share(rank.mpi_share)} in MPI`,
                ...names.map((name, k) => `${name} ${show.seconds(times[k])}`)].join("\n"));
  };
  canvas.onpointerleave = event => tip(event, "");
  canvas.onclick = event => visitRank(rankAt(event).rank);
}

let trafficView = [ALL_RANKS, ALL_RANKS];

function zoomTraffic(x, y) {
  trafficView = [x, y];
  drawTraffic();
}

function drawTraffic() {
  const [x, y] = trafficView;
  let ranged = false;
  const {columns, rows} = heatMap($("traffic"), {
    x, y, xTitle: "to rank", yTitle: "from rank",
    fill(columns, rows, add) {
      for (const rank of ranks.slice(y[0], y[1] + 1)) {
        for (const [first, last, calls, bytes] of rank.peers) {
          const from = Math.max(first, x[0]), to = Math.min(last, x[1]);
          ranged ||= from <= to && last > first;
          for (let column = columns.blockOf(from); from <= to && column <= columns.blockOf(to); column++) {
            const [a, b] = columns.range(column);
            add(column, rows.blockOf(rank.rank), {calls, bytes},
                (Math.min(b, to) - Math.max(a, from) + 1) / (last - first + 1));
          }
        }
      }
    },
    describe: (to, from, amount) => `${rankRange(...from)} → ${rankRange(...to)}\n` +
      `${show.bytes(amount.bytes)} in ${plural(amount.calls, "message")}\n` +
      `${ranks[from[0]].host} → ${ranks[to[0]].host}`,
    pick: (to, from) => visitRank(from[0]),
    zoom: zoomTraffic,
  }, $("traffic-measure").value);
  $("traffic-note").textContent = "Sends and one-sided calls, not collectives. Drag to zoom. " +
    (columns.step * rows.step > 1 ? `A cell sums ${rows.step} × ${columns.step} ranks. ` : "") +
    (ranged ? "Ranks with very many peers report ranges of them, which are spread evenly." : "");
  $("traffic-reset").hidden = x[1] - x[0] + y[1] - y[0] === 2 * (ranks.length - 1);
}

function drawLoad() {
  const last = largest(ranks.map(rank => rank.endpoints.at(-1)?.endpoint ?? 0), n => n);
  const {columns} = heatMap($("load"), {
    x: ALL_RANKS, y: [0, last], xTitle: "rank", yTitle: "endpoint",
    fill(columns, rows, add) {
      for (const rank of ranks) {
        const column = columns.blockOf(rank.rank), [first, last] = columns.range(column);
        for (const endpoint of rank.endpoints)
          add(column, rows.blockOf(endpoint.endpoint), endpoint, 1 / (last - first + 1));
      }
    },
    describe: (range, [endpoint], amount) => `${rankRange(...range)}, endpoint ${endpoint}\n` +
      `${show.seconds(amount.seconds)}, ${plural(amount.calls, "call")}, ${show.bytes(amount.bytes)}`,
    pick: ([first]) => visitRank(first),
  }, $("load-measure").value);
  $("load-note").textContent = "Threads that share an endpoint take turns. " +
    (columns.step > 1 ? `A cell averages ${columns.step} ranks.` : "");
}

function showEndpoints() {
  const rows = [];
  for (const endpoint of ranks.flatMap(rank => rank.endpoints)) {
    const row = rows[endpoint.endpoint] ??= {...endpoint, calls: 0, bytes: 0, seconds: 0};
    MEASURES.forEach(m => row[m] += endpoint[m]);
    row.thread_count = Math.max(row.thread_count, endpoint.thread_count);
  }
  table("endpoints", rows.filter(Boolean), [
    field("endpoint, all ranks", "endpoint"), ...amounts(...MEASURES), field("most threads", "thread_count")]);
}

function showRank(number) {
  const rank = ranks[number];
  if (!rank) return;
  const wall = shareOf("of wall", rank.wall_seconds);
  $("rank").value = number;
  $("rank-about").textContent = `On ${rank.host}: ${show.seconds(rank.wall_seconds)} of wall time, ` +
    `${show.share(rank.mpi_share)} in MPI; ${show.seconds(rank.user_seconds)} user and ` +
    `${show.seconds(rank.system_seconds)} system time; ${show.bytes(rank.peak_memory_bytes)} of memory at most.`;
  table("rank-functions", [...rank.functions].sort((a, b) => b.seconds - a.seconds),
        [field("function", "name"), ...amounts("seconds"), wall]);
  table("rank-threads", rank.threads, [field("thread", "thread"), ...amounts("seconds"), wall]);
  table("rank-endpoints", rank.endpoints,
        [field("endpoint", "endpoint"), ...amounts("seconds"), field("threads", "thread_count")]);
  table("rank-peers", [...rank.peers].sort((a, b) => b[3] - a[3]).slice(0, MOST_PEERS_LISTED), [
    field(rank.peers.length > MOST_PEERS_LISTED ? `to (the busiest ${MOST_PEERS_LISTED})` : "to", 0,
          (first, peer) => rankRange(first, peer[1])),
    {title: "host", value: peer => ranks[peer[0]].host},
    field("messages", 2, show.calls), field("bytes", 3, show.bytes, true)], peer => showRank(peer[0]));
}

function visitRank(number) {
  showRank(number);
  $("rank").closest("section").scrollIntoView({block: "nearest", behavior: "smooth"});
}

function redraw() {
  drawRanks();
  drawTraffic();
  drawLoad();
}

showTotals();
showFunctions();
showEndpoints();
showRank(0);
redraw();
$("rank").max = ranks.length - 1;
$("rank").oninput = event => showRank(event.target.valueAsNumber);
$("most").onclick = () => showRank(largest(ranks, rank => rank.mpi_share).rank);
$("least").onclick = () => showRank(largest(ranks, rank => -rank.mpi_share).rank);
$("traffic-reset").onclick = () => zoomTraffic(ALL_RANKS, ALL_RANKS);
$("traffic-measure").onchange = drawTraffic;
$("load-measure").onchange = drawLoad;
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
