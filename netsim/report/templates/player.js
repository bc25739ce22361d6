// The controls, and a row for each policy.
const SIGHTS = ["Line of sight is clear", "Blocked by a vehicle", "Blocked by a building"];
const longestFirst = (vehicles) => vehicles.sort((a, b) => linksOf.get(b).length - linksOf.get(a).length);

const rows = policies.map(({ label, colour }, policy) => {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  row.querySelector("b").textContent = row.querySelector("b").title = label;
  row.style.setProperty("--colour", colour);
  row.addEventListener("click", () => show({ policy }));
  byId("rows").append(row);
  byId("policy").add(new Option(label, policy));
  return row;
});
for (const vehicle of linksOf.keys()) byId("vehicle").add(new Option(bodies.get(vehicle).name, vehicle));

function describe(link) {
  if (!link) return "does not serve it";
  if (link.snr_db === null) return "no beam yet";
  if (link.best_snr_db === null) return "no path";
  const gapDb = link.best_snr_db - link.snr_db;
  const gap = gapDb ? `${Math.abs(gapDb).toFixed(1)} dB ${gapDb > 0 ? "below" : "above"} best` : "the best";
  const rate = `${Number((link.bits / periodUs).toPrecision(3))} Mbit/s`;
  const parts = [rate];
  if (rsus.size > 1) parts.push(`RSU ${link.rsu}`);
  if (gapDb > 0 && link.beam === link.best_beam) parts.push("wrong vehicle beam");
  return `${link.snr_db.toFixed(1)} dB, ${gap}\n${parts.join(", ")}`;
}

function drawRow(row, policy, rsu) {
  const link = linkOf(policy, state.vehicle);
  const ownRsu = link ? rsus.get(link.rsu) : rsu;
  row.classList.toggle("current", policy === state.policy);
  row.querySelector("span").textContent = describe(link);
  row.querySelector(".chosen").setAttribute("d", lobe(link, ""));
  row.querySelector(".best").setAttribute("d", lobe(link, "best_"));
  // The RSU faces up, unless the best beam lies behind it.
  const isBehind = Math.cos(link?.best_azimuth_rad ?? 0) < -0.01;
  const turnDeg = (isBehind ? 270 : 90) - ownRsu.azimuth_deg;
  row.querySelector("g").setAttribute("transform", `scale(1,-1) rotate(${turnDeg})`);
  drawAirtime(row.querySelector("canvas"), policy, ownRsu);
}

function show(change) {
  Object.assign(state, change);
  if (!byId("map").clientWidth) return;
  const served = linksAt.get(state.frame) ?? [];
  if (served.length && !served.some((link) => link.vehicle === state.vehicle)) {
    state.vehicle = longestFirst(served.map((link) => link.vehicle))[0];
  }
  state.link = linkOf(state.policy, state.vehicle) ?? served.find((l) => l.vehicle === state.vehicle);
  const rsu = rsus.get(state.link?.rsu) ?? rsus.values().next().value;
  byId("time").value = state.frame;
  byId("vehicle").value = state.vehicle;
  byId("policy").value = state.policy;
  byId("clock").textContent = `t = ${(timesUs[state.frame] / 1e6).toFixed(3)} s`;
  byId("sight").textContent = state.link ? SIGHTS[state.link.sight] : "No vehicle in reach";
  byId("chosen-swatch").style.setProperty("--colour", policies[state.policy].colour);
  drawMap(rsu);
  drawSnr();
  rows.forEach((row, policy) => drawRow(row, policy, rsu));
  drawTicks(sheet(byId("axis"), ...enlargedSpan()), ...enlargedSpan(), 0);
}

function follow(vehicle) {
  const frames = linksOf.get(vehicle)?.map((link) => link.frame);
  if (frames) show({ vehicle, frame: frames.includes(state.frame) ? state.frame : frames[0] });
}

let timer = null;
byId("play").addEventListener("click", () => {
  const advance = () => show({ frame: (state.frame + 1) % timesUs.length });
  timer = timer ? clearInterval(timer) : setInterval(advance, 80);
  byId("play").textContent = timer ? "Pause" : "Play";
});
byId("time").max = timesUs.length - 1;
byId("time").addEventListener("input", ({ target }) => show({ frame: Number(target.value) }));
byId("policy").addEventListener("change", ({ target }) => show({ policy: Number(target.value) }));
byId("vehicle").addEventListener("change", ({ target }) => follow(Number(target.value)));
byId("vehicles").addEventListener("pointerdown", ({ target }) => follow(Number(target.dataset.vehicle)));
for (const id of ["view", "show-rays", "span"]) byId(id).addEventListener("change", () => show({}));
addEventListener("resize", () => show({}));

drawGround();
show({ frame: Math.floor(timesUs.length / 4) });
