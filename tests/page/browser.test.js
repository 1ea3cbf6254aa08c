// One process, so that they share a browser.
import "./timeline.js";
import "./profile.js";
import "./sources.js";
