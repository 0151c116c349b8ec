# Completion for PowerShell. The program lists the words, so they follow its version and its plugins.
Register-ArgumentCompleter -Native -CommandName copilot_here, copilot_yolo -ScriptBlock {
    param($Word, $Command, $Cursor)
    $previous = @($Command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $Cursor })[-1]
    copilot_here "--complete-after=$($previous.Extent.Text)" 2>$null | ForEach-Object {
        $choice, $help = $_ -split "`t", 2
        if ($choice.StartsWith($Word)) {
            [System.Management.Automation.CompletionResult]::new(
                $choice, $choice, 'ParameterValue', "$choice  $help")
        }
    }
}
