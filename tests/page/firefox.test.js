// The same tests in Firefox.

import { test } from "node:test";

import { findProgram } from "./browser.js";

process.env.PAGE_BROWSER = "firefox";
if (findProgram("firefox", "firefox-esr")) await import("./browser.test.js");
else test("the page in Firefox", { skip: "neither firefox nor firefox-esr is on PATH" });
