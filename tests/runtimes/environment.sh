# For the scripts that build the libraries, and the programs that use them. `home` is .runtimes/.
export DOTNET_ROOT=$home/dotnet/lib/dotnet DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 PATH=$home/dotnet/lib/dotnet:$PATH
# Stand-ins must stay out of the user's own package cache.
export NUGET_PACKAGES=$home/nuget/cache RestoreSources=$home/nuget/feed NuGetAudit=false
export UseSharedCompilation=false MSBUILDDISABLENODEREUSE=1
# Mono's reference assemblies take the place of .NET Framework's.
export AutomaticallyUseReferenceAssemblyPackages=false CustomBeforeMicrosoftCommonTargets=$PWD/tests/runtimes/mono.props
