// IAM policies for MinIO users.
const allow = (Action, Resource) => ({
  Effect: "Allow",
  Action,
  Resource: Resource.map((path) => `arn:aws:s3:::${path}`),
});

function policy({ name }, writable) {
  const Statement = [
    allow(["s3:ListBucket"], [name]),
    allow(["s3:GetObject"], [`${name}/*`]),
    allow(
      ["s3:PutObject"],
      writable.map((prefix) => `${name}/${prefix}*`),
    ),
    allow(["s3:DeleteObject"], [`${name}/bucket-lease/pending/*`]),
  ];
  return { Version: "2012-10-17", Statement };
}

export const deletesOnlyUnderPending = (bucket) => policy(bucket, [""]);
export const writesOnlyUnder = policy;
