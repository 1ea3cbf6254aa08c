// One process, so that they share a browser.
import "./timeline.js";
import "./causes.js";
import "./figures.js";
import "./navigation.js";
import "./profile.js";
import "./python.js";
import "./sources.js";
import "./traces.js";
import "./python.js";
