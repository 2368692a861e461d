'use strict';

const MOST_LINE_PAIRS = 4e6;
const CONTEXT_LINES = 2;

// The lines of two texts, each behind '-', '+' or a space. What lies far from any change is left out.
function compareLines(before, after) {
  const [a, b] = [before.split('\n'), after.split('\n')];
  // common[i][j] is the length of the longest sequence that a from i and b from j share.
  const common = a.length * b.length > MOST_LINE_PAIRS ? null : Array.from({length: a.length + 1}, () => new Uint16Array(b.length + 1));
  for (let i = common ? a.length - 1 : -1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  const lines = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) lines.push(`  ${a[i++]}`), j++;
    else if (j === b.length || i < a.length && (common ? common[i + 1][j] >= common[i][j + 1] : a.length - i >= b.length - j)) lines.push(`- ${a[i++]}`);
    else lines.push(`+ ${b[j++]}`);
  }
  const near = at => lines.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).some(line => line[0] !== ' ');
  return lines.flatMap((line, at) => near(at) ? [line] : at === 0 || near(at - 1) ? ['  …'] : []);
}
