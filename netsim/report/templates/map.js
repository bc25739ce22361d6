// The scene from above, in metres.
function shape(parent, tag, attributes) {
  const element = document.createElementNS(byId("map").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  parent.append(element);
  return element;
}

const outline = (points) => "M" + points.map((p) => `${p.x_m} ${p.y_m}`).join("L");

function boxAround(points, marginM) {
  const box = { left: Infinity, right: -Infinity, low: Infinity, high: -Infinity };
  for (const { x_m, y_m } of points) {
    box.left = Math.min(box.left, x_m - marginM);
    box.right = Math.max(box.right, x_m + marginM);
    box.low = Math.min(box.low, y_m - marginM);
    box.high = Math.max(box.high, y_m + marginM);
  }
  return box;
}

for (const rsu of rsus.values()) {
  const near = poses.filter((p) => Math.hypot(p.x_m - rsu.x_m, p.y_m - rsu.y_m) <= rsu.reach_m);
  rsu.box = boxAround([rsu, ...near], 6);
}
const wholeBox = boxAround([...rsus.values(), ...poses], 6);

function drawGround() {
  const rings = groups(rowsOf(recorded.buildings), (row) => [row.building, row.ring].join());
  byId("buildings").setAttribute("d", [...rings.values()].map((r) => outline(r) + "Z").join(""));
  // No road is recorded; the vehicles' tracks show where it runs.
  for (const track of groups(poses, (pose) => pose.vehicle).values()) {
    const pieces = track.map((pose, n) => {
      const follows = n && pose.frame === track[n - 1].frame + 1;
      return `${follows ? "L" : "M"}${pose.x_m} ${pose.y_m}`;
    });
    shape(byId("tracks"), "path", { d: pieces.join("") });
  }
  const { left, right, low, high } = rsus.values().next().value.box;
  byId("map").style.aspectRatio = Math.min(Math.max((right - left) / (high - low), 1.9), 3.4);
}

function frameMap(rsu, pose) {
  const view = byId("view").value;
  const box = view === "all" ? wholeBox : view === "close" && pose ? boxAround([rsu, pose], 9) : rsu.box;
  const { width, height } = byId("map").getBoundingClientRect();
  const pixelM = Math.max((box.right - box.left) / width, (box.high - box.low) / height);
  const left = (box.left + box.right - width * pixelM) / 2;
  const top = -(box.low + box.high + height * pixelM) / 2;
  byId("map").setAttribute("viewBox", [left, top, width * pixelM, height * pixelM].join(" "));
  const barM = roundStep(width * pixelM, 14);
  const [bar, text] = byId("scale").children;
  const corner = `${left + 14 * pixelM} ${top + (height - 12) * pixelM}`;
  byId("scale").setAttribute("transform", `translate(${corner}) scale(${pixelM})`);
  bar.setAttribute("d", `M0 -4V0H${barM / pixelM}V-4`);
  text.setAttribute("x", barM / pixelM + 6);
  text.textContent = `${barM} m`;
  return pixelM;
}

function drawVehicles(here, pixelM) {
  for (const pose of here) {
    const body = bodies.get(pose.vehicle);
    const link = linkOf(state.policy, pose.vehicle);
    const look = !link ? "unserved" : link.in_outage ? "out" : link.aligned ? "aligned" : "astray";
    const enlarged = Math.max((12 * pixelM) / body.length_m, 1); // to stay visible from afar
    const [x, y] = [(enlarged * body.length_m) / 2, (enlarged * body.width_m) / 2];
    const turnDeg = (pose.heading_rad * 180) / Math.PI;
    const element = shape(byId("vehicles"), "path", {
      d: `M${-x} ${-y}H${x - y / 2}L${x} 0L${x - y / 2} ${y}H${-x}Z`,
      transform: `translate(${pose.x_m} ${pose.y_m}) rotate(${turnDeg})`,
      class: look + (pose.vehicle === state.vehicle ? " followed" : ""),
      "data-vehicle": pose.vehicle,
    });
    shape(element, "title", {}).textContent = `${body.name} (${body.kind})`;
  }
}

function drawBeams(pose) {
  const draw = (link, side, attributes) => {
    if (!link) return;
    const rsu = rsus.get(link.rsu);
    const lengthM = Math.max(Math.hypot(pose.x_m - rsu.x_m, pose.y_m - rsu.y_m), 12);
    const transform = `translate(${rsu.x_m} ${rsu.y_m}) scale(${lengthM})`;
    shape(byId("beams"), "path", { d: lobe(link, side), transform, ...attributes });
  };
  policies.forEach(({ colour }, policy) => {
    const fill = policy === state.policy ? colour : "none";
    draw(linkOf(policy, state.vehicle), "", { class: "chosen", stroke: colour, fill });
  });
  draw(state.link, "best_", { class: "best" });
}

function drawRays(rsu, pose) {
  const rays = raysOf.get([state.frame, state.vehicle, rsu.rsu].join()) ?? [];
  const { antenna_ahead_m: ahead, antenna_left_m: left } = bodies.get(pose.vehicle);
  const [cosine, sine] = [Math.cos(pose.heading_rad), Math.sin(pose.heading_rad)];
  const end = `${pose.x_m + ahead * cosine - left * sine} ${pose.y_m + ahead * sine + left * cosine}`;
  for (const ray of rays) {
    const strength = Math.max(1 + (ray.gain_db - rays[0].gain_db) / 30, 0);
    const first = `${ray.first_x_m} ${ray.first_y_m}`;
    const last = `${ray.last_x_m} ${ray.last_y_m}`;
    shape(byId("rays"), "path", {
      d: `M${rsu.x_m} ${rsu.y_m}L${first}${ray.joined ? "L" : "M"}${last}L${end}`,
      "stroke-width": 0.6 + 1.2 * strength,
      opacity: 0.3 + 0.6 * strength,
    });
  }
}

function drawMap(rsu) {
  for (const id of ["vehicles", "beams", "rays", "rsus"]) byId(id).replaceChildren();
  const here = posesAt.get(state.frame) ?? [];
  const pose = state.link && here.find((p) => p.vehicle === state.vehicle);
  const pixelM = frameMap(rsu, pose);
  drawVehicles(here, pixelM);
  if (pose) drawBeams(pose);
  if (pose && byId("show-rays").checked) drawRays(rsu, pose);
  for (const { rsu: number, x_m, y_m, azimuth_deg } of rsus.values()) {
    const transform = `translate(${x_m} ${y_m}) rotate(${azimuth_deg}) scale(${pixelM})`;
    const element = shape(byId("rsus"), "path", { d: "M-8 -7L6 0L-8 7Z", transform });
    shape(element, "title", {}).textContent = `RSU ${number}`;
  }
}
