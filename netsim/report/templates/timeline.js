// SNR over the whole window, and each policy's airtime around the cursor.
const INSET_PX = 8; // half the slider's thumb, so that charts line up with it
const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(name);
const AIRTIME = { pilot: colourOf("--pilot"), message: colourOf("--message"), data: colourOf("--data") };

// Clears a canvas, and gives its pen and the mapping of times onto it.
function sheet(canvas, fromUs, toUs) {
  canvas.style.height ||= `${canvas.height}px`;
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const x = (timeUs) => INSET_PX + ((timeUs - fromUs) / (toUs - fromUs || 1)) * (width - 2 * INSET_PX);
  return { pen, x, width, height };
}

function paint(pen, colour, alpha, ...rectangle) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
  pen.fillRect(...rectangle);
  pen.globalAlpha = 1;
}

function enlargedSpan() {
  const [firstUs, lastUs] = [timesUs[0] - periodUs, timesUs.at(-1)];
  const spanUs = Math.min(Number(byId("span").value), lastUs - firstUs);
  const fromUs = Math.min(Math.max(timesUs[state.frame] - spanUs / 2, firstUs), lastUs - spanUs);
  return [fromUs, fromUs + spanUs];
}

function drawTicks({ pen, x, width }, fromUs, toUs, top) {
  const stepUs = roundStep(toUs - fromUs || periodUs, width / 70);
  const places = Math.max(6 - Math.floor(Math.log10(stepUs)), 0);
  for (let timeUs = Math.ceil(fromUs / stepUs) * stepUs; timeUs <= toUs; timeUs += stepUs) {
    paint(pen, "#667080", 1, x(timeUs), top, 1, 4);
    pen.textAlign = x(timeUs) < 24 ? "left" : x(timeUs) > width - 24 ? "right" : "center";
    pen.fillText(`${(timeUs / 1e6).toFixed(places)} s`, x(timeUs), top + 15);
  }
}

function drawSnr() {
  const page = sheet(byId("snr"), timesUs[0], timesUs.at(-1));
  const { pen, x, width } = page;
  const bottom = page.height - 18;
  const own = linksOf.get(state.vehicle) ?? [];
  const best = own.map((link) => link.best_snr_db ?? 0);
  const highDb = 10 * Math.ceil(Math.max(...best, 0) / 10 + 0.1);
  const lowDb = Math.max(10 * Math.floor(Math.min(...best, highDb) / 10) - 10, -30);
  const y = (db) => bottom - Math.max((db - lowDb) / (highDb - lowDb), 0) * (bottom - 12);
  const [fromUs, toUs] = enlargedSpan();
  paint(pen, "#eef2f7", 1, x(fromUs), 0, x(toUs) - x(fromUs), bottom);
  for (let db = lowDb; db <= highDb; db += roundStep(highDb - lowDb, 5)) {
    paint(pen, "#e0e4ea", 1, 0, y(db), width, 1);
    pen.fillStyle = "#667080";
    pen.fillText(`${db} dB`, 0, y(db) - 2);
  }
  const curve = (rows, column, colour, lineWidth, dash) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth, lineJoin: "round" });
    pen.setLineDash(dash.map((length) => 1.5 * length));
    pen.beginPath();
    rows.forEach((row, n) => {
      const follows = n && row.frame <= rows[n - 1].frame + 1;
      pen[follows ? "lineTo" : "moveTo"](x(timesUs[row.frame]), y(row[column] ?? lowDb));
    });
    pen.stroke();
  };
  const byPolicy = groups(own, (link) => link.policy);
  curve(byPolicy.get(state.link?.policy) ?? [], "best_snr_db", "#c3c8d0", 5, []);
  for (const [policy, rows] of byPolicy) {
    const { colour, dash } = policies[policy];
    curve(rows, "snr_db", colour, policy === state.policy ? 2 : 1, dash);
  }
  paint(pen, "#1b2430", 1, x(timesUs[state.frame]), 0, 1, bottom);
  drawTicks(page, timesUs[0], timesUs.at(-1), bottom);
}

// The share of its span that a booking takes; it may have been cut into pieces.
const filled = (event) => Math.min((event.airtime_us + 1) / (event.end_us - event.start_us + 1), 1);

function drawAirtime(canvas, policy, rsu) {
  const [fromUs, toUs] = enlargedSpan();
  const { pen, x, width, height } = sheet(canvas, fromUs, toUs);
  const dataPx = height - 24;
  pen.rect(INSET_PX, 0, width - 2 * INSET_PX, height);
  pen.clip();
  paint(pen, "#f5f7fa", 1, 0, 0, width, height);
  const isOwn = (row) => row.vehicle === state.vehicle;
  const counts = (row) => recorded.shares_airtime || isOwn(row);
  const events = (eventsOf.get([policy, rsu.rsu].join()) ?? []).filter(
    (event) => event.end_us > fromUs - periodUs && event.start_us < toUs + periodUs && counts(event),
  );
  const bookedUs = (event, endUs) =>
    filled(event) * Math.max(Math.min(event.end_us, endUs) - Math.max(event.start_us, endUs - periodUs), 0);
  timesUs.forEach((endUs, frame) => {
    if (endUs < fromUs || endUs - periodUs > toUs) return;
    const served = (linksAt.get(frame) ?? []).filter((l) => l.policy === policy && l.rsu === rsu.rsu);
    const [left, right] = [endUs - periodUs, endUs].map((timeUs) => Math.round(x(timeUs)));
    const freeUs = events.reduce((left, event) => left - bookedUs(event, endUs), periodUs);
    for (const [filter, alpha] of [[counts, 0.3], [isOwn, 1]]) {
      const share = served.filter(filter).reduce((sum, link) => sum + link.data_us, 0) / Math.max(freeUs, 1);
      paint(pen, AIRTIME.data, alpha, left, height, right - left, -Math.min(share, 1) * dataPx);
    }
  });
  for (const event of events) {
    const [left, spanPx] = [x(event.start_us), x(event.end_us) - x(event.start_us)];
    const [colour, top] = event.is_pilot ? [AIRTIME.pilot, 1] : [AIRTIME.message, 13];
    paint(pen, colour, isOwn(event) ? 1 : 0.4, left, top, Math.max(spanPx, 0.8), 10);
    paint(pen, "#f5f7fa", filled(event), left, height - dataPx, spanPx, dataPx);
  }
  paint(pen, "#1b2430", 1, x(timesUs[state.frame]), 0, 1, height);
}
