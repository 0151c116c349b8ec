# copilot_here and copilot_yolo for Windows: each runs the Linux program in WSL 2.
# Keep this file to ASCII and to what Windows PowerShell 5.1 has.
using namespace System.Management.Automation.Language

Set-StrictMode -Version 2

# Without dashes, so that -MountRW matches as --mount-rw does.
$PathOptions = 'mount', 'mountrw', 'savemount', 'savemountglobal', 'removemount', 'hide'
$SharedVariables = '^(COPILOT_\w+|GH_\w+|GITHUB_TOKEN|SANDBOX_FLAGS|NO_COLOR)$'

# Runs in WSL. A word is "=TEXT", or "BEFORE|WINDOWS PATH|AFTER". The first is the current folder:
# left to itself, WSL starts in the home when it cannot reach that.
$Starter = @(
    'for word do shift; case $word in'
    '=*) set -- "$@" "${word#=}";;'
    '*) rest=${word#*|}; path=$(wslpath -u "${rest%%|*}") || exit 125;'
    'set -- "$@" "${word%%|*}$path${rest#*|}";;'
    'esac; done;'
    'cd -- "$1" || exit 125; shift;'
    'command -v copilot_here >/dev/null ||'
    '{ echo "copilot_here: it is not on the PATH in WSL; install it there first" >&2; exit 125; };'
    'exec copilot_here "$@"'
) -join ' '

# The command as it was typed, or $null if that does not say what became of each argument.
function Get-TypedElement($Frame, [string] $Name) {
    $tree = [Parser]::ParseInput($Frame.Position.Text, [ref] $null, [ref] $null)
    $commands = @($tree.FindAll({ $args[0] -is [CommandAst] }, $false) |
            Where-Object { $_.GetCommandName() -eq $Name })
    if ($commands.Count -ne 1) { return }
    foreach ($element in $commands[0].CommandElements | Select-Object -Skip 1) {
        if ($element -is [VariableExpressionAst] -and $element.Splatted) { return }
        $element
    }
}

# PowerShell takes "--" away from a function, splits -name:value, and makes a list of a,b.
# This gives the words that a program would have had.
function Restore-Word([object[]] $Values, [object[]] $Elements) {
    $next = 0
    $ended = $false
    foreach ($element in $Elements) {
        $prefix = ''
        if ($element -is [CommandParameterAst]) {
            if (-not $ended -and $element.Extent.Text -eq '--') { $ended = $true; '--'; continue }
            if ($element.Argument) { $prefix = $Values[$next++]; $element = $element.Argument }
        }
        $value = $Values[$next++]
        if ($element -is [ConstantExpressionAst] -and $element -isnot [StringConstantExpressionAst]) {
            $prefix + $element.Extent.Text
        } elseif ($prefix -or $element -is [ArrayLiteralAst]) {
            $prefix + ($value -join ',')
        } else {
            foreach ($item in $value) { "$item" }
        }
    }
    for (; $next -lt $Values.Count; $next++) {
        foreach ($item in $Values[$next]) { "$item" }
    }
}

# HOST[:SANDBOX][:ro|:rw], where only HOST is a Windows path.
function ConvertTo-SpecWord([string] $Before, [string] $Spec) {
    $null = ($Spec -replace '^~(?=$|[\\/:])', $HOME.Replace('$', '$$')) -match
        '(?s)^((?:[A-Za-z]:(?=[\\/]))?[^:]*)(.*)$'
    $path, $after = $Matches[1], $Matches[2]
    if ($path -match '^([A-Za-z]:|\\\\)') { return "$Before|$path|$after" }
    "=$Before$($path.Replace('\', '/'))$after"
}

function Test-PathOption([string] $Word) {
    $Word.StartsWith('-') -and $PathOptions -contains $Word.Replace('-', '')
}

function ConvertTo-StarterWord([string[]] $Words) {
    $previous = ''
    $ours = $true
    foreach ($word in $Words) {
        $name, $value = $word -split '=', 2
        if ($ours -and (Test-PathOption $previous)) { ConvertTo-SpecWord '' $word }
        elseif ($ours -and $value -and (Test-PathOption $name)) { ConvertTo-SpecWord "$name=" $value }
        else { "=$word" }
        if ($word -in '--', '--exec') { $ours = $false }
        $previous = $word
    }
}

# Quotes by the rules of the C runtime. PowerShell 5.1 would lose quotes and empty words.
function Join-CommandLine([string[]] $Words) {
    $quoted = foreach ($word in $Words) {
        if ($word -match '^[\w.-]+\z') { $word }
        else { '"' + ($word -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
    }
    $quoted -join ' '
}

function Get-DistributionOption([string] $Folder) {
    if ($Folder -match '^\\\\wsl(?:\$|\.localhost)\\([^\\]+)') { '--distribution', $Matches[1] }
    elseif ($env:COPILOT_HERE_WSL_DISTRO) { '--distribution', $env:COPILOT_HERE_WSL_DISTRO }
}

# WSLENV names the variables that cross into WSL: ours, and those that --env asks for.
function Get-WslEnv([string[]] $Words) {
    $asked = for ($i = 0; $i -lt $Words.Count; $i++) {
        if ($Words[$i] -match '^--env=(\w+)$') { $Matches[1] }
        elseif ($i -gt 0 -and $Words[$i - 1] -match '^--?env$') { $Words[$i] }
    }
    $listed = @("$env:WSLENV" -split ':' | Where-Object { $_ })
    $added = Get-ChildItem env: | ForEach-Object Name |
        Where-Object { $_ -match $SharedVariables -or $asked -contains $_ } |
        Where-Object { @($listed -replace '/.*') -notcontains $_ }
    @($listed; $added) -join ':'
}

function Invoke-InWsl([string[]] $Words, [bool] $Piped, $Lines) {
    if (-not (Get-Command wsl.exe -CommandType Application -ErrorAction SilentlyContinue)) {
        $global:LASTEXITCODE = 125
        Write-Error 'copilot_here: wsl.exe was not found; run "wsl --install", then install copilot_here there'
        return
    }
    $folder = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
    $line = Join-CommandLine @(
        Get-DistributionOption $folder
        '--exec', 'sh', '-lc', $Starter, 'copilot_here', "|$folder|"
        ConvertTo-StarterWord $Words
    )
    $saved = $env:WSLENV, $global:OutputEncoding, [Console]::OutputEncoding
    try {
        $env:WSLENV = Get-WslEnv $Words
        $global:OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
        # After --% PowerShell passes the line as it is, but for filling in this variable.
        $env:COPILOT_HERE_WSL_LINE = $line
        $PSNativeCommandArgumentPassing = 'Legacy'
        if ($Piped) {
            $Lines | wsl.exe --% %COPILOT_HERE_WSL_LINE%
        } else {
            wsl.exe --% %COPILOT_HERE_WSL_LINE%
        }
    } finally {
        $env:COPILOT_HERE_WSL_LINE = $null
        $env:WSLENV, $global:OutputEncoding, [Console]::OutputEncoding = $saved
    }
}

function Get-Word($Invocation, [object[]] $Values) {
    Restore-Word $Values @(Get-TypedElement (Get-PSCallStack)[2] $Invocation.InvocationName)
}

# These declare no parameters, so that PowerShell takes no flag for its own.
function copilot_here {
    Invoke-InWsl @(Get-Word $MyInvocation $args) $MyInvocation.ExpectingInput $input
}

function copilot_yolo {
    Invoke-InWsl @('--yolo'; Get-Word $MyInvocation $args) $MyInvocation.ExpectingInput $input
}

Export-ModuleMember -Function copilot_here, copilot_yolo
