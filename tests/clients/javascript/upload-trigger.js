// A function that S3 triggers for each upload. It knows nothing of Reelastic.
const AWS = require("aws-sdk");

const [PipelineId, Key] = process.argv.slice(2);
const transcoder = new AWS.ElasticTranscoder({ apiVersion: "2012-09-25" });
const presets = { "1080p": "000001", "720p": "000010", web: "100070" };

async function trigger() {
  const { Job } = await transcoder
    .createJob({
      PipelineId,
      Input: { Key },
      OutputKeyPrefix: "clip/",
      Outputs: Object.entries(presets).map(([name, number]) => ({
        Key: `${name}.mp4`,
        PresetId: `1351620000001-${number}`,
      })),
    })
    .promise();
  return Job;
}

trigger().then(
  (job) => console.log(JSON.stringify(job)),
  (error) => console.log(JSON.stringify({ code: error.code, status: error.statusCode })),
);
