// Reads the data in the page, and shows the kind of page that it asks for.
import { showComparison } from "./comparison_page.js";
import { byId, element } from "./dom.js";
import { showProfile } from "./profile_page.js";
import { showSpeedUp } from "./speed_up_page.js";

/** @type {ProfileData | ComparisonData | SpeedUpData} */
const pageData = JSON.parse(String(byId("data").textContent));

document.title = `${pageData.title} · callsift`;
byId("title").textContent = byId("title").title = pageData.title;
byId("notes").append(...pageData.notes.map(note => element("li", "", note)));
if (pageData.kind === "profile") showProfile(pageData);
else if (pageData.kind === "comparison") showComparison(pageData);
else showSpeedUp(pageData);
