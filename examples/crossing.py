"""Two modes that cross in noise, each recovered as its own WAV file."""

from unseen import ridges

recording, truth = ridges.simulate(family="crossing", snr=10, rate=8000)
result = ridges.decompose(recording)

print(result)
for true in truth.waveform.values:
    print(f"quality: {max(ridges.rqf(true, found) for found in result.data.waveform.values):.1f} dB")
result.export("crossing")
