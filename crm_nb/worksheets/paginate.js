// Deals each sheet's questions onto numbered pages, and gives every sheet an even number of them.
// CSS alone cannot restart page numbers or add a blank back in every browser.

function addPage(sheet) {
  const page = document.createElement("div");
  page.className = "page";
  page.append(sheet.querySelector("header").cloneNode(true), document.createElement("main"));
  sheet.append(page);
  return page.lastChild;
}

function overflows(body) {
  return body.scrollHeight > body.clientHeight;
}

/** Put a block on the current page or the next ones, and give the page where it ends. */
function place(block, sheet, current) {
  let body = current;
  body.append(block);
  if (overflows(body) && body.children.length > 1) {
    body = addPage(sheet);
    body.append(block);
  }
  if (overflows(body) && block.matches("article")) {
    block.remove();
    for (const part of [...block.children]) body = place(part, sheet, body);
  } else if (overflows(body)) {
    block.style.zoom = body.clientHeight / body.scrollHeight - 0.02;
  }
  return body;
}

function paginate(sheet) {
  const blocks = [...sheet.querySelectorAll("article")];
  for (const block of blocks) block.remove();
  let body = addPage(sheet);
  for (const block of blocks) body = place(block, sheet, body);
  if (sheet.querySelectorAll(".page").length % 2 === 1) {
    addPage(sheet).textContent = "There is nothing on this page.";
  }
  sheet.querySelector("header").remove();
  const numbers = sheet.querySelectorAll(".number");
  numbers.forEach((number, index) => {
    number.textContent = `Page ${index + 1} of ${numbers.length}`;
  });
}

// Each sheet is measured alone, since laying out a whole class for every block would be slow.
const sheets = [...document.querySelectorAll("section")];
for (const sheet of sheets) sheet.remove();
for (const sheet of sheets) {
  document.body.append(sheet);
  paginate(sheet);
  sheet.remove();
}
document.body.append(...sheets);
