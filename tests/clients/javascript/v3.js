// Runs a job and reads a missing one, and prints what came of both.
const sdk = require("@aws-sdk/client-elastic-transcoder");

const [PipelineId, Key] = process.argv.slice(2);
const client = new sdk.ElasticTranscoder({});

async function main() {
  const Output = { Key: "out.mp3", PresetId: "1351620000001-300040" };
  const { Job } = await client.createJob({ PipelineId, Input: { Key }, Output });
  const often = { client, minDelay: 0.2, maxDelay: 0.2, maxWaitTime: 180 };
  const { reason } = await sdk.waitUntilJobComplete(often, { Id: Job.Id });
  const error = await client.readJob({ Id: "1500000000000-absent" }).catch((error) => error);
  const typed = error instanceof sdk.ResourceNotFoundException;
  console.log(JSON.stringify({ job: reason.Job, typed, message: error.message }));
}

main();
