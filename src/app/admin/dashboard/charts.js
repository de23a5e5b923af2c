// Puts Chart.js on the page, in the page's colours.
import { h } from "./dom.js";

class ChartBox extends HTMLElement {
  /** @type {import("chart.js").Chart<"bar" | "line"> | undefined} */
  #chart;
  /** @type {ChartConfig | undefined} */
  #config;

  /** @param {ChartConfig} config */
  set config(config) {
    this.#config = config;
    this.connectedCallback();
  }

  connectedCallback() {
    if (!this.#config) return;
    Chart.defaults.color = colour("muted");
    Chart.defaults.font.family = getComputedStyle(this).fontFamily;
    if (this.#chart) {
      this.#chart.data = this.#config.data;
      this.#chart.options = this.#config.options ?? {};
      this.#chart.update();
    } else {
      this.#chart = new Chart(this.appendChild(document.createElement("canvas")), this.#config);
    }
  }

  disconnectedCallback() {
    this.#chart?.destroy();
    this.#chart = undefined;
    this.replaceChildren();
  }
}
customElements.define("chart-box", ChartBox);

/** @param {string} name One of the variables in style.css */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * @param {string} description For those who cannot see it
 * @param {ChartConfig["data"]} data
 * @param {object} options
 * @param {object} options.x Chart.js's options for that axis
 * @param {(value: number) => string} options.tick Words a value on the other axis
 * @param {Partial<import("chart.js").TooltipCallbacks<"bar" | "line">>} options.tooltip
 */
export function barChart(description, data, { x, tick, tooltip }) {
  const config = {
    type: "bar",
    data,
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", axis: "x", intersect: false },
      hover: { mode: null }, // Its own highlight is garish, and the tooltip points to the bar.
      datasets: { bar: { categoryPercentage: 1, barPercentage: 0.85 } },
      plugins: { legend: { display: false }, tooltip: { callbacks: tooltip } },
      scales: {
        x: { stacked: true, grid: { display: false, drawBorder: false }, ...x },
        y: {
          stacked: true,
          beginAtZero: true,
          grid: { color: colour("line"), drawBorder: false, drawTicks: false },
          ticks: { maxTicksLimit: 5, precision: 0, padding: 8, callback: tick },
        },
      },
    },
  };
  return h("chart-box", { role: "img", "aria-label": description, config });
}
