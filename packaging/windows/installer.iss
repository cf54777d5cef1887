; For Inno Setup 6.3 or later. build.py gives Version and Bundle. Not yet tried on Windows.
#define Name "Contig Workbench"
#define ProgramFile "{app}\Contig Workbench.exe"

[Setup]
AppId=contig-workbench
AppName={#Name}
AppVersion={#Version}
DefaultDirName={autopf}\{#Name}
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
UninstallDisplayIcon={#ProgramFile}
SolidCompression=yes

[InstallDelete]
; An upgrade must leave none of the older release's modules behind.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Bundle}\*"; DestDir: "{app}"; Flags: ignoreversion recursesubdirs

[Icons]
Name: "{autoprograms}\{#Name}"; Filename: "{#ProgramFile}"

[Registry]
Root: HKA; Subkey: "Software\Classes\.cwb\OpenWithProgids"; ValueType: string; ValueName: "ContigWorkbench.cwb"; ValueData: ""; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\ContigWorkbench.cwb"; ValueType: string; ValueName: ""; ValueData: "{#Name} project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\ContigWorkbench.cwb\DefaultIcon"; ValueType: string; ValueName: ""; ValueData: "{#ProgramFile},0"
Root: HKA; Subkey: "Software\Classes\ContigWorkbench.cwb\shell\open\command"; ValueType: string; ValueName: ""; ValueData: """{#ProgramFile}"" ""%1"""

[Run]
Filename: "{#ProgramFile}"; Description: "Start {#Name}"; Flags: nowait postinstall skipifsilent
