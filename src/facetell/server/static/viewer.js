// Steps through a file's examined frames, and plays the user's local copy of a video in the same stage.
import { setText } from "./dom.js";

// Times are rounded to milliseconds, so an exact seek could land on the preceding frame.
const SEEK_OFFSET_SECONDS = 0.002;

export class FrameViewer {
  #root;
  #allFrames;
  #frames;
  #currentFrame;
  #timelines;
  #playButton;
  #video = null;
  #isPlayable = false;
  #isPlayerShown = false;

  /** `root` contains the server's evidence. `file` is undefined after a reload. */
  constructor(root, file) {
    this.#root = root;
    this.#allFrames = [...root.querySelectorAll(".frame")];
    // Without a stored preview, a frame can be shown only by seeking the video.
    this.#frames = this.#allFrames.filter((frame) => frame.querySelector("image"));
    this.#timelines = [...root.querySelectorAll(".timeline svg")];
    this.#playButton = root.querySelector(".play");
    for (const timeline of this.#timelines) this.#initializeTimeline(timeline);
    for (const button of root.querySelectorAll("[data-step]")) {
      button.addEventListener("click", () => this.#stepFrames(Number(button.dataset.step)));
    }
    for (const button of root.querySelectorAll(".show-peak")) {
      button.addEventListener("click", () => this.#showNearestFrame(button.dataset.part, button.dataset.time));
    }
    const peak = root.querySelector(".show-peak")?.dataset ?? { part: "0", time: 0 };
    this.#showNearestFrame(peak.part, peak.time);
    if (root.querySelector(".viewer").dataset.kind === "video") this.#loadVideo(file);
  }

  close() {
    if (!this.#video) return;
    this.#video.pause();
    URL.revokeObjectURL(this.#video.src);
  }

  /** Left and Right step from anywhere; Home, End and Enter (the peak frame) act on a focused timeline. */
  handleKey(event) {
    const timeline = this.#timelines.find((candidate) => candidate === event.target);
    const steps = { ArrowLeft: -1, ArrowRight: 1, ...(timeline && { Home: -Infinity, End: Infinity }) };
    if (event.key in steps) this.#stepFrames(steps[event.key]);
    else if (timeline && event.key === "Enter") this.#showNearestFrame(timeline.dataset.part, timeline.dataset.peakTime);
    else return;
    event.preventDefault();
  }

  #initializeTimeline(timeline) {
    const { part, start, end } = timeline.dataset;
    const playhead = timeline.appendChild(document.createElementNS(timeline.namespaceURI, "line"));
    playhead.classList.add("playhead");
    playhead.setAttribute("y2", "100%");
    Object.assign(timeline, { role: "slider", tabIndex: 0, ariaValueMin: start, ariaValueMax: end, ariaValueNow: start });
    const showFrameAtPointer = (event) => {
      const { left, width } = timeline.getBoundingClientRect();
      this.#showNearestFrame(part, Number(start) + ((end - start) * (event.clientX - left)) / width);
    };
    timeline.addEventListener("pointerdown", showFrameAtPointer);
    timeline.addEventListener("pointermove", (event) => event.buttons === 1 && showFrameAtPointer(event));
  }

  #movePlayheads(part, time, description) {
    for (const timeline of this.#timelines) {
      const { start, end } = timeline.dataset;
      const playhead = timeline.querySelector(".playhead");
      const isVisible = timeline.dataset.part === part && time >= start && time <= end;
      playhead.setAttribute("visibility", isVisible ? "visible" : "hidden");
      if (!isVisible) continue;
      for (const name of ["x1", "x2"]) playhead.setAttribute(name, `${(100 * (time - start)) / (end - start)}%`);
      Object.assign(timeline, { ariaValueNow: time, ariaValueText: description });
    }
  }

  #findNearestFrame(part, time) {
    const getDistance = (frame) => (frame.dataset.part === part ? Math.abs(frame.dataset.time - time) : Infinity);
    return this.#frames.reduce((nearest, frame) => (getDistance(frame) < getDistance(nearest) ? frame : nearest));
  }

  #showNearestFrame(part, time) {
    this.#showFrame(this.#findNearestFrame(part, time));
  }

  #stepFrames(step) {
    const origin = this.#isPlayerShown ? this.#findNearestFrame("0", this.#video.currentTime) : this.#currentFrame;
    const index = Math.max(0, Math.min(this.#frames.length - 1, this.#frames.indexOf(origin) + step));
    this.#showFrame(this.#frames[index]);
  }

  #showFrame(frame) {
    if (this.#currentFrame) this.#currentFrame.hidden = true;
    this.#currentFrame = frame;
    frame.hidden = false;
    const { part, time } = frame.dataset;
    this.#setPlayerShown(false);
    if (this.#isPlayable) {
      this.#video.pause();
      this.#video.currentTime = Number(time) + SEEK_OFFSET_SECONDS;
      this.#video.classList.toggle("behind-frame", !frame.querySelector("image"));
    }
    this.#movePlayheads(part, Number(time), frame.querySelector("figcaption")?.innerText);
    const position = `${this.#allFrames.indexOf(frame) + 1} of ${this.#allFrames.length}`;
    setText(this.#root.querySelector(".frame-position"), position);
  }

  #setPlayerShown(isShown) {
    this.#isPlayerShown = isShown;
    this.#root.querySelector(".viewer").classList.toggle("playing", isShown);
    setText(this.#playButton, isShown ? "Show examined frames" : "Play");
    if (this.#video) this.#video.controls = isShown;
  }

  #showPlaybackNote(cause) {
    const isSubset = this.#frames.length < this.#allFrames.length;
    const note = this.#root.querySelector(".playback-note");
    note.textContent = `${cause}, so only ${isSubset ? `${this.#frames.length} of ` : ""}the examined frames are shown.`;
    note.hidden = false;
  }

  // The server has deleted the upload, so playback needs the user's own File.
  #loadVideo(file) {
    if (!file) return this.#showPlaybackNote("The page was reloaded and no longer has the video");
    const video = Object.assign(document.createElement("video"), { preload: "auto", playsInline: true });
    const reportUnplayable = () => this.#showPlaybackNote("This browser cannot play the video's format");
    video.addEventListener("error", reportUnplayable);
    // With an unsupported video codec, the audio track still loads and the width stays 0.
    video.addEventListener("loadedmetadata", () => (video.videoWidth ? this.#enablePlayback() : reportUnplayable()));
    video.addEventListener("timeupdate", () => this.#isPlayerShown && this.#movePlayheads("0", video.currentTime, null));
    video.src = URL.createObjectURL(file);
    this.#video = video;
  }

  #enablePlayback() {
    this.#isPlayable = true;
    this.#frames = this.#allFrames;
    this.#root.querySelector(".stage").prepend(this.#video);
    this.#playButton.hidden = false;
    this.#playButton.addEventListener("click", () => {
      if (this.#isPlayerShown) return this.#stepFrames(0);
      this.#setPlayerShown(true);
      this.#video.play().catch(() => {}); // Rejects if a step pauses it first; the controls show any other failure.
    });
    this.#showFrame(this.#currentFrame);
  }
}
