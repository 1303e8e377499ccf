// Figures as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const rounded = formatter({ maximumSignificantDigits: 3 });

export const count = formatter({ maximumFractionDigits: 0 });
export const brief = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const rate = (value) => (value >= 100 ? count(value) : value >= 0.1 ? rounded(Math.round(value * 100) / 100) : value.toLocaleString("en", { maximumSignificantDigits: 2 }));
export const countOf = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
/** The detail of a failure, which may be only the reply's status. */
export const cause = (detail) => detail.replace(/^\d{3}$/, "status $&");
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function size(bytes) {
  const power = Math.max(0, Math.min(Math.floor(Math.log10(bytes * 1.0005) / 3), 4));
  return `${rounded(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  const two = (large, small, each, names) => `${Math.floor(seconds / large)} ${names[0]} ${Math.floor(seconds / small) % each} ${names[1]}`;
  if (seconds >= 86400) return two(86400, 3600, 24, ["d", "h"]);
  if (seconds >= 3600) return two(3600, 60, 60, ["h", "min"]);
  if (seconds >= 100) return `${Math.round(seconds / 60)} min`;
  return `${seconds >= 10 ? Math.round(seconds) : rate(seconds)} s`;
}

export const ago = (seconds) => (seconds < 1.5 ? "just now" : `${duration(Math.round(seconds))} ago`);
export const ahead = (seconds) => (seconds < 1 ? "now" : `in ${duration(Math.round(seconds))}`);

function dater(options) {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => format.format(time * 1000);
}

export const clock = dater({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const minute = dater({ hour: "2-digit", minute: "2-digit" });
export const day = dater({ weekday: "short", hour: "2-digit", minute: "2-digit" });
export const moment = dater({ dateStyle: "medium", timeStyle: "medium" });
const date = dater({ dateStyle: "medium" });
export const when = (time) => (date(time) === date(Date.now() / 1000) ? clock(time) : moment(time));
export const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The crawl's own clock, which need not agree with the browser's. */
export const nowOf = (figures) => figures.started + figures.uptime_s;
