// Files to and from the kernel.

const CHUNK_BYTES = 2 ** 21; // Jupyter drops the connection at a message of 10 MiB
const KEEP_DOWNLOAD_MS = 60000;

/** Send the file that `input` holds. `say` shows progress, or why the file was not sent. */
export async function upload(channel, input, say) {
  const [file] = input.files;
  if (!file) return;
  input.value = ""; // so that a corrected file of the same name is sent again
  const name = input.closest("[data-upload]").dataset.upload;
  const most = Number(input.dataset.most);
  if (file.size > most) {
    say(`"${file.name}" was not uploaded: it is over the limit of ${most / 1e6} MB.`, "alert");
    return;
  }
  const mine = Symbol();
  input.currentUpload = mine; // a second file takes over from the first
  for (let start = 0; start === 0 || start < file.size; start += CHUNK_BYTES) {
    say(`Uploading "${file.name}": ${Math.round((100 * start) / (file.size || 1))}%`);
    const end = start + CHUNK_BYTES;
    const chunk = await file.slice(start, end).arrayBuffer().catch(() => null);
    if (input.currentUpload !== mine) return;
    if (!chunk) {
      say(`The browser could not read "${file.name}". Choose it again.`, "alert");
      return;
    }
    const place = { first: start === 0, last: end >= file.size };
    await channel.act({ upload: name, file: file.name, ...place }, chunk.byteLength ? [chunk] : []);
  }
  say("");
}

export function download(name, buffers) {
  const href = URL.createObjectURL(new Blob(buffers));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
}
