// The recorded columns as rows, indexed for drawing. Users' text only ever goes to textContent.
const byId = (id) => document.getElementById(id);
const packed = Uint8Array.from(atob(byId("scene").textContent), (letter) => letter.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
const recorded = await new Response(unpacked).json();

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, n) => {
    const row = {};
    for (const name of names) row[name] = columns[name][n];
    return row;
  });
}

function groups(rows, keyOf) {
  const found = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!found.has(key)) found.set(key, []);
    found.get(key).push(row);
  }
  return found;
}

const policies = recorded.policies;
const timesUs = recorded.times_us;
const periodUs = timesUs.length > 1 ? timesUs[1] - timesUs[0] : timesUs[0];
const rsus = new Map(rowsOf(recorded.rsus).map((rsu) => [rsu.rsu, rsu]));
const bodies = new Map(rowsOf(recorded.bodies).map((body) => [body.vehicle, body]));
const patterns = groups(rowsOf(recorded.patterns), (row) => row.beam);
const poses = rowsOf(recorded.poses);
const links = rowsOf(recorded.links);
const posesAt = groups(poses, (row) => row.frame);
const linksAt = groups(links, (row) => row.frame);
const linksOf = groups(links, (row) => row.vehicle);
const raysOf = groups(rowsOf(recorded.rays), (row) => [row.frame, row.vehicle, row.rsu].join());
const eventsOf = groups(rowsOf(recorded.events), (row) => [row.policy, row.rsu].join());

// `link` is the followed vehicle's link under the chosen policy, or else under any.
const state = { frame: 0, vehicle: null, policy: 0, link: null };

function linkOf(policy, vehicle) {
  return linksAt.get(state.frame)?.find((l) => l.policy === policy && l.vehicle === vehicle);
}

// The outline of a link's beam (side "") or of the best one (side "best_"), one unit long.
function lobe(link, side) {
  const azimuth = link?.[side + "azimuth_rad"] ?? null;
  if (azimuth === null) return "";
  const facing = (rsus.get(link.rsu).azimuth_deg * Math.PI) / 180;
  const point = (angle, length) =>
    `L${length * Math.cos(facing + angle)} ${length * Math.sin(facing + angle)}`;
  const pattern = patterns.get(link[side + "beam"]);
  let path = "M0 0";
  if (pattern) {
    pattern.forEach((sample, n) => {
      if (n && sample.azimuth_deg - pattern[n - 1].azimuth_deg > 1) path += "L0 0";
      path += point((sample.azimuth_deg * Math.PI) / 180, sample.length);
    });
  } else {
    const halfWidth = link[side + "half_width_rad"];
    for (let n = -12; n <= 12; n++) path += point(azimuth + (halfWidth * n) / 12, 1);
  }
  return path + "Z";
}

// A round step that cuts `span` into about `count` parts.
function roundStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= count);
}
