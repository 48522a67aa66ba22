// The region and endpoint of an AWS profile. Keys for one store must not be sent to another, so they go together.
import { loadSharedConfigFiles } from "@smithy/core/config";

export const envVar = (name: string): string | undefined => process.env[name]?.trim() || undefined;

export async function profileSettings(name: string) {
  const { configFile, credentialsFile } = await loadSharedConfigFiles();
  // The loader names a nested setting like `s3.endpoint_url`, and a services section like `services.NAME`.
  const settings = { ...configFile[name], ...credentialsFile[name] };
  const forS3 = configFile[`services.${settings.services}`]?.["s3.endpoint_url"];
  return { region: settings.region, endpoint: forS3 ?? settings["s3.endpoint_url"] ?? settings.endpoint_url };
}
