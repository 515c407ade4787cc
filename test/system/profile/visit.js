// Appended to a page, uses it as a reader would and replaces it with what was seen.
{
  const get = id => document.getElementById(id), seen = [];
  const say = (what, text) => seen.push(`seen: ${what} ${String(text).replaceAll("\n", " ")}`);
  const sayRows = (what, id) =>
    [...get(id).rows].forEach(row => say(what, [...row.cells].map(c => c.textContent).join(" ")));
  // From the top left corner of the heat map.
  const point = (type, offset) => {
    const box = get("traffic").getBoundingClientRect();
    get("traffic").dispatchEvent(
      new PointerEvent(type, {clientX: box.left + 63 + offset, clientY: box.top + 9 + offset}));
  };
  const hasColour = canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width - 100, canvas.height)
    .data.some((value, i, data) => i % 4 === 0 && data[i + 3] === 255 && Math.abs(value - data[i + 2]) > 35);

  say("command", get("command").textContent);
  say("painted", [...document.querySelectorAll("canvas")].filter(hasColour).map(c => c.id).join(" "));
  sayRows("function", "functions");
  [...get("functions").rows].find(row => row.cells[0].textContent === "MPI_Sendrecv").click();
  sayRows("site", "sites");
  sayRows("size", "sizes");
  sayRows("endpoint", "endpoints");
  point("pointermove", 0);
  say("corner", get("tip").textContent);
  point("pointerdown", 0);
  point("pointerup", 8);
  point("pointermove", 0);
  say("zoomed", get("tip").textContent);
  get("rank").value = get("rank").max;
  get("rank").dispatchEvent(new Event("input"));
  say("last rank", get("rank-about").textContent);
  say("elements", document.querySelectorAll("*").length);
  say("foreign elements", document.querySelectorAll("[src], [href]").length + document.scripts.length - 3);
  say("resources", performance.getEntriesByType("resource").length);
  document.documentElement.textContent = `\n${seen.join("\n")}\n`;
}
