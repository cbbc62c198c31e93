// Finds its endpoint, runs a job and reads a missing one, and prints what came of both.
const sdk = require("@aws-sdk/client-mediaconvert");

async function main(Settings) {
  const { Endpoints } = await new sdk.MediaConvert({}).describeEndpoints({});
  const client = new sdk.MediaConvert({ endpoint: Endpoints[0].Url });
  let { Job } = await client.createJob({ Role: "any", Settings, UserMetadata: { id: "7" } });
  while (["SUBMITTED", "PROGRESSING"].includes(Job.Status)) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    ({ Job } = await client.getJob({ Id: Job.Id }));
  }
  const { Queue } = await client.getQueue({ Name: Job.Queue });
  const error = await client.getJob({ Id: "1500000000000-absent" }).catch((error) => error);
  const typed = error instanceof sdk.NotFoundException;
  console.log(JSON.stringify({ job: Job, queue: Queue.Name, typed, message: error.message }));
}

main(JSON.parse(process.argv[2]));
