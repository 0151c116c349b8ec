@{
    RootModule           = 'CopilotHere.psm1'
    ModuleVersion        = '1.0.0'
    GUID                 = '3ac025af-fff2-4a20-abb9-609717339ec8'
    Author               = 'The copilot_here authors'
    Description          = 'Runs copilot_here in WSL 2 from PowerShell.'
    PowerShellVersion    = '5.1'
    CompatiblePSEditions = @('Desktop', 'Core')
    FunctionsToExport    = @('copilot_here', 'copilot_yolo')
    CmdletsToExport      = @()
    VariablesToExport    = @()
    AliasesToExport      = @()
}
