// Uses the page as a user would, and compares its figures with the command line's.
// To run some: scripts/run-web tests/browser.test.ts WORDS_OF_THEIR_NAME
import "./browser/time";
import "./browser/trees";
import "./browser/addresses";
import "./browser/answers";
import "./browser/recordings";
import "./browser/saved";
