// Hands the microphone's raw samples to the page. A recorder's codec would blur the voice.
registerProcessor("capture", class extends AudioWorkletProcessor {
  process([[samples]]) {
    if (samples) this.port.postMessage(samples);
    return true;
  }
});
