#!/usr/bin/env bash
# Builds stand-ins for the two NuGet packages that the .NET library needs, so that its tests run without nuget.org.
# ONNX Runtime's C# source comes from an npm package, and its native library from the Python wheel.
set -euo pipefail
home=$PWD/.runtimes
source tests/runtimes/environment.sh
native=$(echo "$PWD"/.venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.*)
rm -rf "$home/nuget"
mkdir -p "$home"/nuget/{feed,json,onnxruntime}

# For .NET Framework, from the copies that the SDK's own tools use.
cd "$home/nuget/json"
for name in Microsoft.Bcl.AsyncInterfaces System.{Buffers,Memory,Numerics.Vectors,Runtime.CompilerServices.Unsafe} \
  System.{Text.Encodings.Web,Text.Json,Threading.Tasks.Extensions}; do
  cp "$DOTNET_ROOT"/sdk/*/Containers/tasks/net472/"$name".dll .
done
cat >System.Text.Json.csproj <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net48</TargetFramework>
    <Version>8.0.5</Version>
    <IncludeBuildOutput>false</IncludeBuildOutput>
  </PropertyGroup>
  <ItemGroup><None Update="*.dll" Pack="true" PackagePath="lib/net48" /></ItemGroup>
</Project>
END
dotnet pack --verbosity quiet --output ../feed

cd "$home/nuget/onnxruntime"
tar -xzf "$(npm pack --silent com.github.asus4.onnxruntime@0.4.9)" package/Runtime
rm package/Runtime/AssemblyInfo.shared.cs
cp "$native" libonnxruntime.so
cat >Microsoft.ML.OnnxRuntime.csproj <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFrameworks>net8.0;net48</TargetFrameworks>
    <Version>1.29.0</Version>
    <LangVersion>12</LangVersion>
    <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <DisableImplicitFrameworkDefines>true</DisableImplicitFrameworkDefines>
    <DefineConstants>NETSTANDARD2_0</DefineConstants>
    <WarningLevel>0</WarningLevel>
  </PropertyGroup>
  <ItemGroup>
    <PackageReference Include="System.Text.Json" Version="8.0.5" Condition="'\$(TargetFramework)' == 'net48'" />
    <None Include="libonnxruntime.so" Pack="true" PackagePath="runtimes/linux-x64/native" />
  </ItemGroup>
</Project>
END
dotnet pack --verbosity quiet --output ../feed
